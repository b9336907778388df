#pragma once

// Estimates of time, in microseconds. Each is a weighted sum of terms, and benchmarks/routes fits
// the weights.

#include <ATen/native/cuda/matmul/ImplicitGemm.h>

#include <array>
#include <string>
#include <vector>

namespace at::inline sconce::native::cuda {

/// Estimates are off by about this much, and the library gets the benefit of the doubt.
inline constexpr double kEstimateMargin = 1.1;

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

/// Those that take the shape, fastest estimate first.
std::vector<HopperVariant> rank_hopper_variants(const ImplicitGemmLayout& layout,
                                                int multiprocessors);

/// Of the first choice of cuDNN, with a second pass for any activation but ReLU.
Cost library_cost(const ConvShape& shape, const Expression* activation, int multiprocessors);

}  // namespace at::inline sconce::native::cuda
