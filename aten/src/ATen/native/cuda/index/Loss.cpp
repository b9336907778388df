#include <ATen/native/index/Loss.h>

#include <ATen/OpMathType.h>
#include <ATen/ceil_div.h>
#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/index/Loss.h>
#include <ATen/native/index/IndexProblem.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>

#include <fmt/format.h>

namespace at::inline sconce::native::cuda {
namespace {

// Up to here one block takes less time than a second launch would.
constexpr int64_t kLabelsForOneBlock = 4 * kLossThreads;
constexpr int64_t kMaxBlocks = 1024;

}  // namespace

at::cuda::jit::KernelSource kernel_source(const LossVariant& variant) {
  auto source = at::cuda::jit::instantiate(
      "index/kernels/Loss.cuh", "nll_loss",
      {c10::detail::cpp_name(variant.dtype), c10::detail::cpp_name(toOpMathType(variant.dtype)),
       fmt::format("at::native::cuda::LossStep({})", static_cast<int>(variant.step))});
  source.can_assert = variant.step != LossStep::Finish;
  return source;
}

void run(const NllProblem& problem) {
  LossArgs args{problem.inputs, problem.out, nullptr, 0, problem.reduction == Reduction::Mean};
  const auto launch = [&](LossStep step, int64_t blocks) {
    c10::cuda::launch(
        at::cuda::jit::get_kernel(c10::cuda::current_device(), LossVariant{problem.dtype, step}),
        {.grid = {static_cast<unsigned>(blocks)},
         .block = {kLossThreads},
         .dependent = true,
         .failure_text = {describe_bad_index, problem.target_notes, problem.inputs.rows().count}},
        args);
  };
  const int64_t count = problem.inputs.count;
  const int64_t blocks = std::min(ceil_div(count, kLossThreads), kMaxBlocks);
  if (problem.reduction == Reduction::None) return launch(LossStep::EachLabel, blocks);
  CurrentDevice().wait_for_all(std::array{LossVariant{problem.dtype, LossStep::Sum},
                                          LossVariant{problem.dtype, LossStep::Finish}});
  if (count <= kLabelsForOneBlock) return launch(LossStep::Sum, 1);

  const DataPtr partials =
      c10::cuda::CUDACachingAllocator::get()->allocate(blocks * sizeof(math::NllTerm));
  args.partials = static_cast<math::NllTerm*>(partials.get());
  args.partial_count = static_cast<int>(blocks);
  launch(LossStep::Sum, blocks);
  launch(LossStep::Finish, 1);
}

}  // namespace at::inline sconce::native::cuda
