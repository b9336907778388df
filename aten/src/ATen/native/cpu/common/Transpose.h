#pragma once

#include <cstdint>

namespace at::inline sconce::native::cpu {

/// to[column * to_stride + row] = from[row * from_stride + column]
void transpose_floats(const float* from, int64_t from_stride, float* to, int64_t to_stride,
                      int64_t rows, int64_t columns);

}  // namespace at::inline sconce::native::cpu
