#pragma once

#include <ATen/math/ReductionShape.h>
#include <c10/util/ArrayRef.h>

#include <optional>

namespace at::inline sconce::native {

/// A bit for each dimension.
using DimMask = uint64_t;
inline constexpr DimMask kAllDims = ~DimMask{0};

constexpr bool has_dim(DimMask mask, size_t dim) { return (mask >> dim & 1) != 0; }

/// The reduction of a strided tensor over `dims` to a contiguous result, if it can be said with two
/// kept and two reduced axes. With `in_order`, elements are numbered as in a contiguous tensor.
std::optional<math::ReductionShape> fit_reduction(IntArrayRef sizes, IntArrayRef strides,
                                                  DimMask dims, bool in_order);

/// `dim` is wrapped already.
math::Lines lines_of(IntArrayRef sizes, int64_t dim);

}  // namespace at::inline sconce::native
