#pragma once

#include <ATen/ceil_div.h>
#include <ATen/core/Tensor.h>

namespace at::inline sconce::native {

/// The flat positions of the true elements of a contiguous mask, found in two passes over its
/// tiles: one counts, and one writes from where the running count says.
struct NonzeroProblem {
  static constexpr int64_t kTile = 4096;

  const uint8_t* mask;
  int64_t size;
  int64_t* counts;     ///< Per tile. The second pass takes their running sum.
  int64_t* positions;  ///< Null in the first pass.

  int64_t tiles() const { return ceil_div(size, kTile); }
};

namespace cpu {
void run(const NonzeroProblem& problem);
}
namespace cuda {
void run(const NonzeroProblem& problem);
}

}  // namespace at::inline sconce::native
