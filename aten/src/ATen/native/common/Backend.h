#pragma once

#include <c10/core/DeviceGuard.h>

namespace at::inline sconce::native {

// A problem's header declares cpu::run and cuda::run for it. These wrappers let execute() find
// them, by argument-dependent lookup, though they are declared after it.
namespace cpu {
template <class Problem>
struct Here {
  const Problem& problem;
  operator const Problem&() const { return problem; }
};
}  // namespace cpu

namespace cuda {
template <class Problem>
struct Here {
  const Problem& problem;
  operator const Problem&() const { return problem; }
};
}  // namespace cuda

/// Hands a problem to its device's back end. Meta tensors have no data, so nothing runs for them.
template <class Problem>
void execute(Device device, const Problem& problem) {
  if (device.is_cpu()) return run(cpu::Here<Problem>{problem});
#if SCONCE_WITH_CUDA
  if (device.is_cuda()) {
    const DeviceGuard guard(device);
    return run(cuda::Here<Problem>{problem});
  }
#endif
  TORCH_CHECK_NOT_IMPLEMENTED(device.is_meta(), "no built-in kernel runs on ", device);
}

}  // namespace at::inline sconce::native
