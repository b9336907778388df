#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/native/reduce/ReductionShape.h>

#include <tuple>

namespace at::inline sconce::native {

/// The biased variance and the mean over `dims`, in single or double precision.
std::tuple<Tensor, Tensor> moments(const Tensor& self, DimMask dims);

}  // namespace at::inline sconce::native
