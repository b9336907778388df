#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/native/reduce/ReductionShape.h>

namespace at::inline sconce::native {

struct SpreadAndMean {
  Tensor spread;  ///< The biased variance, or its root where that variance might overflow.
  Tensor mean;
  bool spread_is_deviation = false;
};

/// Holds the square of every value of `type` but a double.
constexpr ScalarType moments_type(ScalarType type) { return type == kHalf ? kFloat : kDouble; }

/// Over `dims`, in moments_type().
SpreadAndMean moments(const Tensor& self, DimMask dims);

}  // namespace at::inline sconce::native
