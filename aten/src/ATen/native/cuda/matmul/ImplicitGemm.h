#pragma once

// The tiled, split and thin kernels, for products and for channels-last 2-D convolutions.

#include <ATen/math/ConvShape.h>
#include <ATen/math/Expression.h>
#include <ATen/native/cuda/matmul/kernels/HopperArgs.h>
#include <ATen/native/cuda/plan/Route.h>
#include <c10/core/ScalarType.h>

namespace at::inline sconce::native::cuda {

/// A product is a pointwise convolution whose operands may have gaps between their rows.
struct ImplicitGemmLayout {
  ScalarType dtype;
  ConvShape shape;
  int64_t input_stride, weight_stride, out_stride;
  bool aligned_out;
  const Expression* activation;
  bool adds_residual;

  int64_t rows() const { return shape.batch * shape.out_pixels(); }
  int64_t steps_per_tap() const { return ceil_div(shape.in_channels, kBoxWidth); }
};

struct ImplicitGemmAddresses {
  void* input;
  void* weight;
  void* bias;
  void* residual;
  void* out;
};

Candidates<ImplicitGemmAddresses> implicit_gemm_candidates(const ImplicitGemmLayout& layout,
                                                           PlanOptions options);

}  // namespace at::inline sconce::native::cuda
