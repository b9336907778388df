#pragma once

// Arithmetic on the sizes that callers choose.

#include <c10/util/Exception.h>

namespace at::inline sconce::native {

inline int64_t checked_sum(int64_t a, int64_t b) {
  int64_t sum = 0;
  TORCH_CHECK(!__builtin_add_overflow(a, b, &sum), "a size of ", a, " + ", b, " overflows 64 bits");
  return sum;
}

inline int64_t checked_product(int64_t a, int64_t b) {
  int64_t product = 0;
  TORCH_CHECK(!__builtin_mul_overflow(a, b, &product), "a size of ", a, " * ", b,
              " overflows 64 bits");
  return product;
}

}  // namespace at::inline sconce::native
