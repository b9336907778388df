#pragma once

#include <ATen/native/cuda/common/kernels/Divider.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kThinWarps = 4;
inline constexpr int kThinSide = 32;  // A warp's columns, and the depth of a chunk.
inline constexpr int kMostThinChunks = 6;

// How many tiles of 16 rows a warp loads at once.
constexpr int thin_tiles(int chunks) { return chunks == 1 ? 4 : chunks <= 3 ? 2 : 1; }

// Every row starts on 16 bytes.
struct ThinGemmArgs {
  const unsigned short *input, *weight;
  const unsigned short *bias, *residual;  // Either may be null.
  unsigned short* out;
  long long input_stride, weight_stride, out_stride;
  int rows, columns, depth;
  int rows_each;  // Of a warp.
  Divider by_slabs;
};

}  // namespace at::inline sconce::native::cuda
