#pragma once

#include <ATen/native/reduce/Reduction.h>

namespace at::inline sconce::native {

/// The result has the floating-point dtype `type`, which is no narrower than the input's.
Tensor vector_norm(const Tensor& self, double order, Over over, ScalarType type);

Tensor count_nonzero_over(const Tensor& self, Over over, ScalarType result_type);

}  // namespace at::inline sconce::native
