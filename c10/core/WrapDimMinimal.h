#pragma once

#include <c10/util/Exception.h>

namespace c10::inline sconce {

/// Turns a dimension counted from either end into one counted from the front. With `wrap_scalar`,
/// a tensor of no dimensions counts as having one.
inline int64_t maybe_wrap_dim(int64_t dim, int64_t rank, bool wrap_scalar = true) {
  const int64_t count = rank == 0 && wrap_scalar ? 1 : rank;
  TORCH_CHECK_INDEX(dim >= -count && dim < count, "dimension ", dim,
                    " is out of range for a tensor of ", rank, " dimensions");
  return dim < 0 ? dim + count : dim;
}

}  // namespace c10::inline sconce
