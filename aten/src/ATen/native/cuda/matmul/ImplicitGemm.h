#pragma once

// The tiled and split kernels, for products and for channels-last 2-D convolutions.

#include <ATen/math/ConvShape.h>
#include <ATen/math/Epilogue.h>
#include <ATen/native/cuda/matmul/kernels/HopperArgs.h>
#include <ATen/native/cuda/plan/Route.h>
#include <c10/core/ScalarType.h>

#include <limits>
#include <optional>

namespace at::inline sconce::native::cuda {

/// The Hopper kernels apply an activation as a floor under each result. Empty for any other kind.
inline std::optional<float> floor_of(Activation activation) {
  switch (activation) {
    case Activation::None:
      return -std::numeric_limits<float>::infinity();
    case Activation::Relu:
      return 0.0F;
    case Activation::GeluTanh:
      break;
  }
  return std::nullopt;
}

/// A product is a pointwise convolution whose operands may have gaps between their rows.
struct ImplicitGemmLayout {
  ScalarType dtype;
  ConvShape shape;
  int64_t input_stride, weight_stride, out_stride;
  bool aligned_out;
  float floor;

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

Candidates<ImplicitGemmAddresses> implicit_gemm_candidates(const ImplicitGemmLayout& layout);

}  // namespace at::inline sconce::native::cuda
