#pragma once

#include <c10/macros/Macros.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kNonzeroThreads = 256;
inline constexpr int kNonzeroItemsPerThread = 16;

struct NonzeroArgs {
  const uint8_t* mask;
  int64_t size;
  int64_t* counts;
  int64_t* positions;
};

}  // namespace at::inline sconce::native::cuda
