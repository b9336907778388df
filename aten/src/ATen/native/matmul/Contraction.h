#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/native/reduce/ReductionShape.h>

namespace at::inline sconce::native {

/// (a * b).sum(summed, keepdim) as a batch of matrix products. The two have one rank, and
/// broadcast along the other dimensions only.
Tensor contract(const Tensor& a, const Tensor& b, DimMask summed);

}  // namespace at::inline sconce::native
