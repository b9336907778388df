#include <ATen/native/attention/RepairProblem.h>
#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/common/Sizing.h>

namespace at::inline sconce::native::cuda {
namespace {

struct RepairVariant {
  ScalarType dtype;
  ScalarType mask_dtype;
};

KernelSource kernel_source(const RepairVariant& variant) {
  return at::cuda::jit::instantiate(
      "attention/kernels/Repair.cuh", "repair_attention",
      {c10::detail::cpp_name(variant.dtype), c10::detail::cpp_name(variant.mask_dtype)});
}

}  // namespace

void run(const RepairProblem& problem) {
  const CurrentDevice device;
  const RepairVariant variant{problem.dtype, problem.mask_dtype};
  if (!problem.is_needed) return device.wait_for_all(std::array{variant});
  device.launch(variant,
                {.grid = sizing::dim3_of(problem.tasks()),
                 .block = {math::AttentionRepair::kThreads},
                 .dependent = device.card.has_clusters},
                static_cast<const math::AttentionRepair&>(problem));
}

}  // namespace at::inline sconce::native::cuda
