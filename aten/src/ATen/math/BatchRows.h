#pragma once

// g++ and NVRTC both compile this file.

#include <c10/macros/Macros.h>

namespace at::inline sconce::math {

/// An op's distinct indices in the order of its loop, and the row that each belongs to.
struct BatchRows {
  int64_t positions = 1;
  int64_t count = 1;  ///< The size of the indices' first dimension.
  int64_t step = 0;   ///< Positions from one row to the next. Zero if all rows share their indices.
};

}  // namespace at::inline sconce::math
