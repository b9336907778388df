#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/native/ReductionShape.h>

#include <tuple>

namespace at::inline sconce::native {

/// The biased variance and the mean over `dims`, in single or double precision.
std::tuple<Tensor, Tensor> moments(const Tensor& self, DimMask dims);

inline void check_floating(ScalarType type) {
  TORCH_CHECK(isFloatingType(type), "needs a floating-point dtype, but got ", type);
}

}  // namespace at::inline sconce::native
