#pragma once

// g++ and NVRTC both compile this file.

#include <ATen/math/BatchRows.h>

namespace at::inline sconce::math {

/// With PyTorch's numbers.
enum class BagMode : uint8_t { Sum, Mean, Max };

/// The operands of embedding_bag. All but the table are contiguous, and all integers have one
/// dtype.
struct Bags {
  const void* table;
  const void* indices;
  const void* offsets;
  const void* weights;  ///< One for each index, or null.
  void* out;
  void* bag_of_index;
  void* sizes;    ///< How many rows each bag has, padding aside.
  void* winners;  ///< For Max, the row that each element of `out` came from.
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
  int64_t index_count;
  int64_t offset_count;  ///< `count`, or one more.
  int64_t count;
  int64_t padding;  ///< The row that is left out, or -1.
  bool are_int32;

  SCONCE_INLINE int64_t load(const void* integers, int64_t at) const {
    return are_int32 ? static_cast<const int32_t*>(integers)[at]
                     : static_cast<const int64_t*>(integers)[at];
  }

  SCONCE_INLINE void store(void* integers, int64_t at, int64_t value) const {
    if (are_int32) {
      static_cast<int32_t*>(integers)[at] = static_cast<int32_t>(value);
    } else {
      static_cast<int64_t*>(integers)[at] = value;
    }
  }

  /// Where a bag starts, and so where the one before it ends.
  SCONCE_INLINE int64_t start(int64_t bag) const {
    return bag < offset_count ? load(offsets, bag) : index_count;
  }

  /// Whether the offset at `bag`, which is `value`, can follow `previous`.
  SCONCE_INLINE bool is_valid_offset(int64_t bag, int64_t previous, int64_t value) const {
    return bag == 0 ? value == 0 : previous <= value && value <= index_count;
  }

  SCONCE_INLINE bool has_row(int64_t index) const { return index >= 0 && index < rows; }

  SCONCE_INLINE bool has_bad_index_at(int64_t position) const {
    return !has_row(load(indices, position));
  }

  SCONCE_INLINE BatchRows batch_rows() const { return {index_count, index_count, 1}; }
};

/// Says, as the last of a failure's values, which tensor held the bad one.
enum class BagFault : uint8_t { Index, Offset };

}  // namespace at::inline sconce::math
