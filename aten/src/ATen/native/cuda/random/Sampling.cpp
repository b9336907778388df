#include <ATen/native/random/Sampling.h>

#include <ATen/ceil_div.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/random/Random.h>
#include <ATen/native/cuda/random/kernels/SamplingArgs.h>

namespace at::inline sconce::native::cuda {

KernelSource kernel_source(const CheckChancesVariant& variant) {
  KernelSource source =
      at::cuda::jit::instantiate("random/kernels/Sampling.cuh", "check_chances",
                                 {c10::detail::cpp_name(variant.dtype),
                                  str("at::math::Chances(", static_cast<int>(variant.kind), ')')});
  source.can_assert = true;
  return source;
}

KernelSource kernel_source(const PickVariant& /*variant*/) {
  return at::cuda::jit::instantiate("random/kernels/Sampling.cuh", "pick_categories",
                                    {str(kPickThreads)});
}

void run(const ChancesProblem& problem) {
  const auto& [kind, chances, describe, notes] = problem;
  const int64_t per_block =
      kind == math::Chances::Weights ? chances.size(-1) : int64_t{kChancesInFlight} * 256;
  const int64_t threads =
      std::clamp<int64_t>(sizing::power_at_least(ceil_div(per_block, kChancesInFlight)),
                          sizing::kWarp, kMostChanceThreads);
  CurrentDevice().launch(CheckChancesVariant{chances.scalar_type(), kind},
                         {.grid = sizing::dim3_of(ceil_div(chances.numel(), per_block)),
                          .block = sizing::dim3_of(threads),
                          .dependent = true,
                          .failure_text = {describe, notes}},
                         CheckChancesArgs{raw_data(chances), chances.numel(), per_block});
}

void run(const PickProblem& problem) {
  const auto& [draws, key] = problem;
  CurrentDevice().launch(
      PickVariant{},
      {.grid = sizing::dim3_of(ceil_div(draws.count, kPickThreads)),
       .block = {kPickThreads},
       .dependent = true},
      PickArgs{draws, static_cast<const int64_t*>(raw_data(key.on_device)), key.value});
}

}  // namespace at::inline sconce::native::cuda
