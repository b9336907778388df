#pragma once

#include <ATen/math/CacheAppend.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kDecodeWarps = 8;
inline constexpr int kDecodeKeys = 16;  ///< In a warp's tile.
inline constexpr int kMostDecodeSplits = 8;

/// On a multiprocessor, as the registers allow.
constexpr int decode_blocks(int head_size) {
  return head_size == 64 ? 3 : head_size == 128 ? 2 : 1;
}
/// A head's sums in fours, and then its peak and its total.
constexpr int decode_row_vectors(int head_size) { return head_size / 4 + 1; }

/// The grid's x splits the keys, y counts octets of the heads that share them, and z is the batch.
struct DecodeArgs {
  math::Attention attention;
  math::CacheAppend append;  ///< If the kernel appends.
  float exponent;            ///< A weight is 2 to the power of this times its product.
  int octets;                ///< For each head of keys.
};

}  // namespace at::inline sconce::native::cuda
