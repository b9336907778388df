#pragma once

#include <c10/macros/Macros.h>

namespace at::inline sconce::math {

struct Axis {
  int64_t size = 1;
  int64_t stride = 0;
};

/// A reduction seen as two kept and two reduced axes. The result at (outer, inner) covers
/// `segments` runs of `length` elements each, which are numbered in that order.
struct ReductionShape {
  Axis outer;
  Axis inner;
  Axis segments;
  Axis length;
  int64_t result_outer_stride = 0;
  int64_t result_inner_stride = 1;

  SCONCE_INLINE int64_t results() const { return outer.size * inner.size; }
  SCONCE_INLINE int64_t count() const { return segments.size * length.size; }

  /// Whether neighbours in memory go to the same result, rather than to neighbouring ones.
  SCONCE_INLINE bool along_rows() const {
    return inner.size == 1 || (length.size > 1 && length.stride < inner.stride);
  }
};

/// A contiguous tensor seen around one of its dimensions.
struct Lines {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;

  SCONCE_INLINE int64_t count() const { return outer * inner; }

  /// The offset of a line's first element. The others follow `inner` apart.
  SCONCE_INLINE int64_t start(int64_t line) const {
    return inner == 1 ? line * length : line / inner * inner * length + line % inner;
  }
};

}  // namespace at::inline sconce::math
