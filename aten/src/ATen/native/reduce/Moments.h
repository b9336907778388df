#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/native/reduce/ReductionShape.h>

namespace at::inline sconce::native {

struct SpreadAndMean {
  Tensor spread;  ///< The biased variance, or its root where that variance might overflow.
  Tensor mean;
  bool spread_is_deviation = false;
};

/// Over `dims`, in single or double precision.
SpreadAndMean moments(const Tensor& self, DimMask dims);

}  // namespace at::inline sconce::native
