#pragma once

#include <c10/core/DeviceGuard.h>
#include <c10/core/internal/Rehearsal.h>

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

/// Whether the CUDA back end is to hear of this device's problems.
inline bool is_rehearsed(Device device) { return device.is_meta() && c10::detail::is_rehearsing(); }

/// Whether an op on `device` is done once its result has sizes.
inline bool runs_nothing(Device device) {
  return device.is_meta() && !c10::detail::is_rehearsing();
}

/// Runs a back end's code as far as its first kernel.
template <class Run>
SCONCE_COLD void rehearse(const Run& run) {
  try {
    run();
  } catch (const c10::detail::StillCompiling&) {  // NOLINT(bugprone-empty-catch): the aim
  }
}

/// Hands a problem to its device's back end. Meta tensors have no data, so nothing runs for them.
template <class Problem>
void execute(Device device, const Problem& problem) {
  if (device.is_cpu()) return run(cpu::Here<Problem>{problem});
#if SCONCE_WITH_CUDA
  if (device.is_cuda()) {
    const DeviceGuard guard(device);
    return run(cuda::Here<Problem>{problem});
  }
  if (is_rehearsed(device)) return rehearse([&] { run(cuda::Here<Problem>{problem}); });
#endif
  TORCH_CHECK_NOT_IMPLEMENTED(device.is_meta(), "no built-in kernel runs on ", device);
}

}  // namespace at::inline sconce::native
