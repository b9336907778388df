#include <ATen/native/cuda/plan/KernelSources.h>

#include <ATen/cuda/jit/KernelCache.h>
#include <c10/core/internal/Rehearsal.h>
#include <c10/cuda/CUDAFunctions.h>

#include <utility>

namespace at::inline sconce::native::cuda {
namespace {

SCONCE_THREAD_LOCAL Patience current_patience = Patience::Wait;

}  // namespace

KernelSource pause_source() {
  return instantiate("plan/kernels/Pause.cuh", "pause", {"long long"});
}

KernelSource census_source(ScalarType dtype) {
  return instantiate("plan/kernels/TakeCensus.cuh", "take_census", {c10::detail::cpp_name(dtype)});
}

PatienceGuard::PatienceGuard(Patience patience)
    : outer_(std::exchange(current_patience, patience)) {}
PatienceGuard::~PatienceGuard() { current_patience = outer_; }

std::shared_ptr<const at::cuda::jit::Kernel> load(const KernelSource& source) {
  namespace jit = at::cuda::jit;
  const DeviceIndex device = c10::cuda::current_device();
  if (current_patience == Patience::Wait) return jit::load_kernel(device, source);
  auto kernel = jit::load_kernel_if_ready(
      device, source,
      current_patience == Patience::None ? jit::IfMissing::Leave : jit::IfMissing::Compile);
  if (kernel == nullptr) throw c10::detail::StillCompiling();
  return kernel;
}

}  // namespace at::inline sconce::native::cuda
