#pragma once

#include <c10/macros/Macros.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kGenericTile = 32;
inline constexpr int kGenericThreads = 256;

// A warp's share of a small product.
inline constexpr int kSmallTileRows = 16;
inline constexpr int kSmallTileColumns = 8;

struct ProductSizes {
  int64_t batch, m, n, k;
};

struct StridedMatrix {
  void* data;
  int64_t batch_stride, row_stride, column_stride;
};

struct GenericGemmArgs {
  ProductSizes sizes;
  StridedMatrix a, b, out, addend, bias;  // The last two may be null.
  double real_alpha, real_beta;
  int64_t integer_alpha, integer_beta;
};

}  // namespace at::inline sconce::native::cuda
