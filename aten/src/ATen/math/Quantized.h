#pragma once

#include <c10/macros/Macros.h>

namespace at::inline sconce::math {

/// A dense matrix in 8 or 4 bits, as docs/quantization.md lays it out.
struct QuantizedRows {
  const void* values;
  const void* scales;
  int64_t rows, depth;
  int64_t group_size;  ///< In 4 bits, a multiple of kInt4Run. In 8 bits, 0.

  SCONCE_INLINE int bits() const { return group_size == 0 ? 8 : 4; }
  SCONCE_INLINE int64_t row_bytes() const { return group_size == 0 ? depth : depth / 2; }
  SCONCE_INLINE int64_t row_scales() const { return group_size == 0 ? 1 : depth / group_size * 2; }
  SCONCE_INLINE const unsigned char* row(int64_t index) const {
    return static_cast<const unsigned char*>(values) + index * row_bytes();
  }
};

/// The values in one 16-byte load, which share their scale.
inline constexpr int kInt4Run = 32;
/// The four bits that stand for the group's offset.
inline constexpr int kInt4Zero = 8;

/// Where each of 8 values lies in their 32-bit word. Neighbours are 16 bits apart, so that one mask
/// makes a pair of them as the tensor cores take it.
constexpr int int4_shift(int index) { return index % 8 / 2 * 4 + index % 2 * 16; }

}  // namespace at::inline sconce::math
