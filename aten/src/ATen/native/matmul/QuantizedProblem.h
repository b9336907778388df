#pragma once

// What the ops on quantised weights hand to a back end. No size is 0, and `dtype` is that of
// everything but the quantised values.

#include <ATen/math/Quantized.h>
#include <ATen/native/matmul/GemmProblem.h>

#include <algorithm>

namespace at::inline sconce::native {

inline bool is_scale_type(ScalarType dtype) {
  return dtype == kFloat || dtype == kHalf || dtype == kBFloat16;
}

struct DequantizeProblem {
  ScalarType dtype;
  math::QuantizedRows weight;
  void* out;  ///< Dense.
};

/// `product`, of one batch and with row-major `a`, whose `b` is the transpose of `weight`.
struct QuantizedProblem {
  GemmProblem product;
  math::QuantizedRows weight;

  /// For many rows, where the product is worth more than the weight's trip through memory. Calls
  /// `run` with the problems that expand `columns` of it at a time into `scratch`, and multiply.
  template <class Run>
  void in_slabs(void* scratch, int64_t columns, const Run& run) const {
    for (int64_t first = 0; first < product.n; first += columns) {
      GemmProblem part =
          product.block({0, 1}, {0, product.m}, {first, std::min(columns, product.n - first)});
      part.b = {scratch, product.k, 0, true};
      const int64_t scale_bytes = first * weight.row_scales() * elementSize(product.dtype);
      run(DequantizeProblem{
          product.dtype,
          {weight.row(first), static_cast<const char*>(weight.scales) + scale_bytes, part.n,
           weight.depth, weight.group_size},
          scratch});
      run(part);
    }
  }

  /// How many columns make a slab of about this many elements, in whole tiles of any kernel.
  int64_t slab_columns(int64_t elements) const {
    constexpr int64_t kTile = 256;
    return std::min(product.n, std::max(elements / product.k / kTile * kTile, kTile));
  }
};

namespace cpu {
void run(const DequantizeProblem& problem);
void run(const QuantizedProblem& problem);
}  // namespace cpu
namespace cuda {
void run(const DequantizeProblem& problem);
void run(const QuantizedProblem& problem);
}  // namespace cuda

}  // namespace at::inline sconce::native
