#pragma once

#include <ATen/native/cuda/matmul/kernels/HopperArgs.h>

#include <cstdint>
#include <string>
#include <vector>

namespace at::inline sconce::native::cuda {

struct ProductExtent {
  int64_t rows, columns, steps;
  bool aligned_out = true;
};

/// A variant of the tiled kernel or, if `split` is not 0, of the split kernel.
struct HopperVariant {
  TileShape tile;
  int split = 0;
  double nanoseconds = 0;  ///< Estimated.

  std::string name() const;
};

/// The variants worth trying, fastest estimate first.
std::vector<HopperVariant> rank_hopper_variants(ProductExtent extent, int multiprocessors);

}  // namespace at::inline sconce::native::cuda
