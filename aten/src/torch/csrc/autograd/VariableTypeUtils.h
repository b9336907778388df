#pragma once

#include <ATen/core/Tensor.h>

namespace torch::inline sconce::autograd {

/// Versions serve only gradients, so tensors have none.
inline void increment_version(const at::Tensor& /*written*/) {}

}  // namespace torch::inline sconce::autograd
