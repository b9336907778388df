#pragma once

#include <ATen/core/Tensor.h>

namespace torch::autograd::inline sconce {

/// Versions serve only gradients, so tensors have none.
inline void increment_version(const at::Tensor& /*written*/) {}

}  // namespace torch::autograd::inline sconce
