#pragma once

#include <c10/util/BFloat16.h>
#include <c10/util/Float8_e4m3fn.h>
#include <c10/util/Float8_e4m3fnuz.h>
#include <c10/util/Float8_e5m2.h>
#include <c10/util/Half.h>

namespace at::inline sconce::math {

// NVRTC has no <type_traits> that is quick to include.
template <class A, class B>
inline constexpr bool is_same = false;
template <class A>
inline constexpr bool is_same<A, A> = true;

template <class T>
inline constexpr bool is_reduced = is_same<T, Half> || is_same<T, BFloat16>;
template <class T>
inline constexpr bool is_floating = is_same<T, float> || is_same<T, double> || is_reduced<T>;
/// No functor computes in these, so neither of the above counts them.
template <class T>
inline constexpr bool is_float8 =
    is_same<T, Float8_e4m3fn> || is_same<T, Float8_e4m3fnuz> || is_same<T, Float8_e5m2>;

template <bool kFirst, class A, class B>
struct Choose {
  using type = A;
};
template <class A, class B>
struct Choose<false, A, B> {
  using type = B;
};
template <bool kFirst, class A, class B>
using choose_t = typename Choose<kFirst, A, B>::type;

/// The type that arithmetic on T is done in.
template <class T>
using opmath_t = choose_t<is_reduced<T> || is_float8<T>, float, T>;

/// A bool in a tensor's memory. A view or a file may put any byte there, and all but zero are true.
struct StoredBool {
  StoredBool() = default;
  SCONCE_INLINE StoredBool(bool value) : byte(value ? 1 : 0) {}
  SCONCE_INLINE operator bool() const { return byte != 0; }

  uint8_t byte;
};

/// What to read a tensor's elements of type T as.
template <class T>
using stored_t = choose_t<is_same<T, bool>, StoredBool, T>;

/// Converts between any two dtypes as PyTorch does.
template <class To, class From>
SCONCE_INLINE To cast(From value) {
  if constexpr (is_same<To, From>) {
    return value;
  } else if constexpr (is_reduced<From> || is_float8<From>) {
    return cast<To>(static_cast<float>(value));
  } else if constexpr (is_reduced<To> || is_float8<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (is_same<To, bool>) {
    return value != 0;
  } else if constexpr (is_floating<From> && sizeof(To) < 4) {
    // Wraps on every device; a direct conversion would saturate on a GPU.
    return static_cast<To>(static_cast<choose_t<is_same<To, uint8_t>, int64_t, int32_t>>(value));
  } else if constexpr (is_floating<From> && is_same<To, uint32_t>) {
    return static_cast<To>(static_cast<int64_t>(value));
  } else if constexpr (is_floating<From> && is_same<To, uint64_t>) {
    return value < 0 ? static_cast<To>(static_cast<int64_t>(value)) : static_cast<To>(value);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8_t is a number
  }
}

/// Becomes whatever type a functor's parameter has.
template <class From>
struct Casting {
  From value;

  template <class To>
  SCONCE_INLINE operator To() const {
    return cast<To>(value);
  }
};

template <class From>
SCONCE_INLINE Casting<From> casting(From value) {
  return {value};
}

}  // namespace at::inline sconce::math
