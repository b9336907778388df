#include <ATen/native/cuda/plan/KernelSources.h>

#include <ATen/cuda/jit/KernelCache.h>
#include <c10/cuda/CUDAFunctions.h>

namespace at::inline sconce::native::cuda {

KernelSource pause_source() {
  return instantiate("plan/kernels/Pause.cuh", "pause", {"long long"});
}

KernelSource census_source(ScalarType dtype) {
  return instantiate("plan/kernels/TakeCensus.cuh", "take_census", {c10::detail::cpp_name(dtype)});
}

std::shared_ptr<const at::cuda::jit::Kernel> load(const KernelSource& source) {
  return at::cuda::jit::load_kernel(c10::cuda::current_device(), source);
}

}  // namespace at::inline sconce::native::cuda
