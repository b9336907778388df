#pragma once

#include <ATen/math/ReductionShape.h>
#include <c10/core/ScalarType.h>

namespace at::inline sconce::native {

/// The first `keep` elements of each line in stable sorted order, and where they were. No
/// result is empty.
struct SortProblem {
  ScalarType type;
  const void* input;
  void* values;
  int64_t* indices;
  math::Lines lines;
  int64_t keep;
  bool descending;
  bool needs_only_last = false;  ///< The others that are kept may come in any order.
};

namespace cpu {
void run(const SortProblem& problem);
}  // namespace cpu

namespace cuda {
void run(const SortProblem& problem);
}  // namespace cuda

}  // namespace at::inline sconce::native
