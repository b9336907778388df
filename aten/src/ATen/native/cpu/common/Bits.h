#pragma once

#include <ATen/math/Cast.h>

namespace at::inline sconce::native::cpu {

// GCC vectorises neither loads of bool nor copies of the narrow float structs, but does their bits.
template <class T>
using Bits =
    math::choose_t<math::is_reduced<T>, uint16_t,
                   math::choose_t<math::is_same<T, bool> || math::is_float8<T>, uint8_t, T>>;

template <class To, class From>
SCONCE_INLINE Bits<To> cast_bits(Bits<From> bits) {
  if constexpr (math::is_reduced<From> || math::is_float8<From>) {
    return cast_bits<To, float>(From(bits, From::from_bits()));
  } else if constexpr (math::is_same<From, bool> && math::is_reduced<To>) {
    return cast_bits<To, uint8_t>(bits != 0 ? 1 : 0);
  } else if constexpr (math::is_same<From, bool>) {
    return bits != 0 ? 1 : 0;  // A choice of two constants vectorises; a cast of it does not.
  } else if constexpr (math::is_reduced<To> || math::is_float8<To>) {
    return math::cast<To>(bits).x;
  } else {
    return math::cast<To>(bits);
  }
}

}  // namespace at::inline sconce::native::cpu
