#pragma once

#include <c10/macros/Macros.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kCensusThreads = 256;

// How many elements are of each kind.
struct Census {
  int64_t zeros, nans, positive_infinities, negative_infinities;
  int64_t clamped;  // At the dtype's largest finite magnitude.
};

struct CensusArgs {
  const void* elements;
  int64_t count;
  double largest;  // Finite value of the dtype.
  Census* total;   // Is added to.
};

}  // namespace at::inline sconce::native::cuda
