#pragma once

#include <ATen/math/Maths.h>

namespace at::inline sconce::math {

/// Which dtypes an elementwise op takes, and what it makes of them.
enum Rule : unsigned {
  kOnBools = 1 << 0,
  kOnIntegers = 1 << 1,
  kOnFloats = 1 << 2,
  kOnNumbers = kOnIntegers | kOnFloats,
  kOnAll = kOnBools | kOnNumbers,
  kToFloat = 1 << 3 | kOnFloats,  ///< Integers and bools are promoted to float.
  kPredicate = 1 << 4,            ///< The result is bool.
  kWideScalars = 1 << 5,          ///< A scalar is not rounded to a 16-bit float first.
  kDivides = 1 << 6,              ///< An integer zero as the second operand fails the op.
  kSameOutput = 1 << 7,           ///< An out= tensor must have the result's very dtype.
  kTranscendental = 1 << 8,       ///< May call a routine of SCONCE_VECTOR_ROUTINE.
  kSeldom = 1 << 9,               ///< Not worth the room of a CPU loop of its own for BFloat16.
};

/// The base of every elementwise op. Its `apply<T>` is instantiated with T as bool, int32_t,
/// int64_t, float or double, and each operand is cast to the type of its parameter.
template <unsigned kItsRules>
struct Functor {
  static constexpr unsigned kRules = kItsRules;
};

/// Integers wrap around, which signed arithmetic does not promise.
template <class T>
using wrapping_t =
    choose_t<is_same<T, int32_t>, uint32_t, choose_t<is_same<T, int64_t>, uint64_t, T>>;

template <class T>
SCONCE_INLINE T plus(T a, T b) {
  return static_cast<T>(static_cast<wrapping_t<T>>(a) + static_cast<wrapping_t<T>>(b));
}

template <class T>
SCONCE_INLINE T minus(T a, T b) {
  return static_cast<T>(static_cast<wrapping_t<T>>(a) - static_cast<wrapping_t<T>>(b));
}

template <class T>
SCONCE_INLINE T times(T a, T b) {
  if constexpr (is_same<T, bool>) {
    return a & b;
  } else {
    return static_cast<T>(static_cast<wrapping_t<T>>(a) * static_cast<wrapping_t<T>>(b));
  }
}

template <class T>
SCONCE_INLINE T negate(T x) {
  return is_floating<T> ? -x : minus(T(0), x);
}

}  // namespace at::inline sconce::math

/// Defines `apply` as one expression of the parameters.
#define SCONCE_APPLY(parameters, ...)          \
  template <class T>                           \
  static SCONCE_INLINE auto apply parameters { \
    return __VA_ARGS__;                        \
  }
