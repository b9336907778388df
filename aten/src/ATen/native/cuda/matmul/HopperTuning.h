#pragma once

// Estimates of time, in microseconds. Each is a weighted sum of terms, and benchmarks/routes fits
// the weights.

#include <ATen/math/ConvShape.h>
#include <ATen/math/Expression.h>
#include <ATen/native/cuda/matmul/kernels/HopperArgs.h>

#include <array>
#include <string>
#include <vector>

namespace at::inline sconce::native::cuda {

enum class CostModel : uint8_t { Tiled, Split, Thin, LibraryProduct, LibraryConvolution };

struct Cost {
  using Terms = std::array<double, 14>;

  CostModel model;
  Terms terms;

  double microseconds() const;
};

/// Of the kernel that its cost's model names.
struct HopperVariant {
  TileShape tile;
  int split;
  Cost cost;

  std::string name() const;
};

/// Those that take the shape, fastest estimate first. A product is a pointwise convolution.
std::vector<HopperVariant> rank_hopper_variants(const ConvShape& shape,
                                                const Expression* activation, bool aligned_out,
                                                int multiprocessors);

/// Of the first choice of cuDNN, with a second pass for any activation but ReLU.
Cost library_cost(const ConvShape& shape, const Expression* activation, int multiprocessors);

}  // namespace at::inline sconce::native::cuda
