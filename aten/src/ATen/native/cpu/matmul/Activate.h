#pragma once

#include <ATen/math/Expression.h>

namespace at::inline sconce::native::cpu {

/// In place, on rows of the type that the activation computes in. `stride` is in elements.
void activate(const Expression& activation, void* values, int64_t rows, int64_t columns,
              int64_t stride);

inline void activate(const Expression& activation, void* values, int64_t count) {
  activate(activation, values, 1, count, count);
}

}  // namespace at::inline sconce::native::cpu
