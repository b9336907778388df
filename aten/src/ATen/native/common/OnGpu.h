#pragma once

#include <ATen/native/common/Backend.h>

namespace at::inline sconce::native {

/// Whether the CUDA back end takes this device's problems, if only to rehearse them.
inline bool is_for_gpu(Device device) { return device.is_cuda() || is_rehearsed(device); }

/// As execute(), for a problem that the CPU never gets.
template <class Problem>
void execute_on_gpu([[maybe_unused]] Device device, [[maybe_unused]] const Problem& problem) {
#if SCONCE_WITH_CUDA
  if (is_rehearsed(device)) return rehearse([&] { run(cuda::Here<Problem>{problem}); });
  const DeviceGuard guard(device);
  run(cuda::Here<Problem>{problem});
#endif
}

}  // namespace at::inline sconce::native
