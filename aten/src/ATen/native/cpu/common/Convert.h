#pragma once

#include <c10/core/ScalarType.h>

namespace at::inline sconce::native::cpu {

/// Casts `count` consecutive elements.
void convert_elements(void* to, ScalarType to_type, const void* from, ScalarType from_type,
                      int64_t count);

/// Copies `count` elements of `itemsize` bytes. The strides are in elements, and may be zero or
/// negative.
void copy_strided(void* to, int64_t to_stride, const void* from, int64_t from_stride, int64_t count,
                  size_t itemsize);

}  // namespace at::inline sconce::native::cpu
