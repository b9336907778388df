#pragma once

#include <c10/core/ScalarType.h>

namespace at::detail::inline sconce {

template <class T, class = void>
inline constexpr bool kIsReducedFloat = false;
template <class T>
inline constexpr bool kIsReducedFloat<T, std::void_t<decltype(CppTypeToScalarType<T>::value)>> =
    isReducedFloatingType(CppTypeToScalarType<T>::value);

}  // namespace at::detail::inline sconce

namespace at::inline sconce {

/// The type that arithmetic on T is done in: float for the narrower floats, otherwise T.
template <class T>
using opmath_type = std::conditional_t<detail::kIsReducedFloat<T>, float, T>;

constexpr ScalarType toOpMathType(ScalarType type) {
  return isReducedFloatingType(type) ? kFloat : type;
}

}  // namespace at::inline sconce
