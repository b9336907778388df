#pragma once

// The tiled, split and thin kernels, for products and for channels-last 2-D convolutions.

#include <ATen/math/ConvShape.h>
#include <ATen/math/Expression.h>
#include <ATen/native/cuda/matmul/kernels/HopperArgs.h>
#include <ATen/native/cuda/plan/Route.h>
#include <c10/core/ScalarType.h>

#include <optional>

namespace at::inline sconce::native::cuda {

/// A product is a pointwise convolution whose operands may have gaps between their rows.
struct ImplicitGemmLayout {
  ScalarType dtype;
  ConvShape shape;
  int64_t input_stride, weight_stride, out_stride;
  bool aligned_out;
  const Expression* activation;
  bool adds_residual;
  /// A second, dense convolution with the same results, which is added in the same sums.
  std::optional<ConvShape> projection{};

  int64_t rows() const { return shape.batch * shape.out_pixels(); }
};

inline int64_t steps_of(const ConvShape& shape) {
  return ceil_div(shape.in_channels, kBoxWidth) * shape.taps();
}

struct ImplicitGemmAddresses {
  void* input;
  void* weight;
  void* bias;
  void* residual;
  void* out;
  void* projected_input = nullptr;
  void* projection = nullptr;
};

bool should_beat_library(const ImplicitGemmLayout& layout);

Candidates<ImplicitGemmAddresses> implicit_gemm_candidates(const ImplicitGemmLayout& layout,
                                                           PlanOptions options);

}  // namespace at::inline sconce::native::cuda
