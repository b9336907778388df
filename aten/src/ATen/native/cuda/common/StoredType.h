#pragma once

#include <c10/core/ScalarType.h>

namespace at::inline sconce::native::cuda {

/// The name of math::stored_t, for a kernel that reads elements of `dtype`.
inline const char* stored_name(ScalarType dtype) {
  return dtype == kBool ? "at::math::StoredBool" : c10::detail::cpp_name(dtype);
}

}  // namespace at::inline sconce::native::cuda
