#pragma once

#include <ATen/Context.h>
#include <c10/core/DeviceGuard.h>

namespace torch::cuda::inline sconce {

inline bool is_available() { return at::hasCUDA(); }
inline c10::DeviceIndex device_count() {
  return is_available() ? c10::detail::cuda_backend().device_count() : c10::DeviceIndex{0};
}
inline void synchronize(int64_t device = -1) {
  TORCH_CHECK(device >= -1 && device < device_count(), "there is no cuda:", device);
  const c10::DeviceGuard guard(c10::Device(c10::kCUDA, static_cast<c10::DeviceIndex>(device)));
  c10::detail::cuda_backend().synchronize();
}

}  // namespace torch::cuda::inline sconce
