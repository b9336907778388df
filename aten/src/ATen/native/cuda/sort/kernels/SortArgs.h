#pragma once

#include <ATen/ceil_div.h>
#include <ATen/math/Maths.h>
#include <ATen/math/ReductionShape.h>

namespace at::inline sconce::native::cuda {

/// A line as sorted runs, back to back. Each stands for `span` elements and holds their first few.
struct Runs {
  int64_t span;
  int64_t count;
  int64_t pitch;    ///< The entries of each run but the last.
  int64_t entries;  ///< Of all the line's runs.

  static SCONCE_INLINE Runs of(int64_t length, int64_t span, int64_t keep) {
    const int64_t count = ceil_div(length, span);
    const int64_t pitch = math::min(span, keep);
    const int64_t last = math::min(length - (count - 1) * span, keep);
    return {span, count, pitch, (count - 1) * pitch + last};
  }

  SCONCE_INLINE int64_t size_of(int64_t run) const {
    return math::min(pitch, entries - run * pitch);
  }
};

struct SortArgs {
  const void* input;
  void* values;
  int64_t* indices;
  const void* source;  ///< The entries of `from`.
  void* target;        ///< The entries of `to`, unless that is one run, which is the result.
  math::Lines lines;
  Runs from;
  Runs to;
  bool descending;
};

/// The most that a block sorts: 32 KiB of the widest entries.
inline constexpr int kMaxSortTile = 2048;
inline constexpr int kRunsPerMerge = 4;

}  // namespace at::inline sconce::native::cuda
