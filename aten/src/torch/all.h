#pragma once

// PyTorch's also brings in autograd and torch::nn, which Sconce does not have.
#include <ATen/Parallel.h>
#include <torch/library.h>
#include <torch/types.h>

namespace torch::inline sconce::cuda {

inline bool is_available() { return at::hasCUDA(); }
inline DeviceIndex device_count() {
  return is_available() ? c10::detail::cuda_backend().device_count() : DeviceIndex{0};
}

}  // namespace torch::inline sconce::cuda
