#pragma once

// PyTorch's also brings in autograd and the modules of torch::nn, which Sconce does not have.
#include <ATen/Parallel.h>
#include <torch/library.h>
#include <torch/nn/functional.h>
#include <torch/types.h>

namespace torch::inline sconce::cuda {

inline bool is_available() { return at::hasCUDA(); }
inline DeviceIndex device_count() {
  return is_available() ? c10::detail::cuda_backend().device_count() : DeviceIndex{0};
}
inline void synchronize(int64_t device = -1) {
  TORCH_CHECK(device >= -1 && device < device_count(), "there is no cuda:", device);
  const DeviceGuard guard(Device(kCUDA, static_cast<DeviceIndex>(device)));
  c10::detail::cuda_backend().synchronize();
}

}  // namespace torch::inline sconce::cuda
