#pragma once

#include <c10/core/ScalarType.h>

namespace at::inline sconce {

/// The type that arithmetic on T is done in: float for the 16-bit floats, otherwise T.
template <class T>
using opmath_type =
    std::conditional_t<std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>, float, T>;

constexpr ScalarType toOpMathType(ScalarType type) {
  return isReducedFloatingType(type) ? kFloat : type;
}

}  // namespace at::inline sconce
