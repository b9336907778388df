#pragma once

#include <ATen/math/Functor.h>

namespace at::inline sconce::math {

struct Eq : Functor<kOnAll | kPredicate> {
  SCONCE_APPLY((T a, T b), a == b)
};

struct Ne : Functor<kOnAll | kPredicate> {
  SCONCE_APPLY((T a, T b), a != b)
};

struct Lt : Functor<kOnAll | kPredicate> {
  SCONCE_APPLY((T a, T b), a < b)
};

struct Le : Functor<kOnAll | kPredicate> {
  SCONCE_APPLY((T a, T b), a <= b)
};

struct Gt : Functor<kOnAll | kPredicate> {
  SCONCE_APPLY((T a, T b), a > b)
};

struct Ge : Functor<kOnAll | kPredicate> {
  SCONCE_APPLY((T a, T b), a >= b)
};

struct Isnan : Functor<kOnAll | kPredicate> {
  SCONCE_APPLY((T x), isnan(x))
};

struct Isinf : Functor<kOnAll | kPredicate> {
  template <class T>
  static SCONCE_INLINE bool apply(T x) {
    if constexpr (is_floating<T>) return fabs(x) == infinity<T>();
    return false;
  }
};

struct Isfinite : Functor<kOnAll | kPredicate> {
  SCONCE_APPLY((T x), !isnan(x) && !Isinf::apply(x))
};

struct Signbit : Functor<kOnFloats | kPredicate> {
  SCONCE_APPLY((T x), copysign(T(1), x) < 0)
};

struct Isclose : Functor<kToFloat | kPredicate> {
  template <class T>
  static SCONCE_INLINE bool apply(T a, T b, T relative, T absolute, bool equal_nan) {
    const T error = fabs(a - b);
    const bool near = Isfinite::apply(error) && error <= absolute + fabs(relative * b);
    return a == b || near || (equal_nan && isnan(a) && isnan(b));
  }
};

struct LogicalAnd : Functor<kOnAll | kPredicate> {
  SCONCE_APPLY((T a, T b), static_cast<bool>((a != T(0)) & (b != T(0))))
};

struct LogicalOr : Functor<kOnAll | kPredicate> {
  SCONCE_APPLY((T a, T b), static_cast<bool>((a != T(0)) | (b != T(0))))
};

struct LogicalXor : Functor<kOnAll | kPredicate> {
  SCONCE_APPLY((T a, T b), static_cast<bool>((a != T(0)) ^ (b != T(0))))
};

struct LogicalNot : Functor<kOnAll | kPredicate> {
  SCONCE_APPLY((T x), x == T(0))
};

struct BitwiseAnd : Functor<kOnBools | kOnIntegers> {
  SCONCE_APPLY((T a, T b), static_cast<T>(a& b))
};

struct BitwiseOr : Functor<kOnBools | kOnIntegers> {
  SCONCE_APPLY((T a, T b), static_cast<T>(a | b))
};

struct BitwiseXor : Functor<kOnBools | kOnIntegers> {
  SCONCE_APPLY((T a, T b), static_cast<T>(a ^ b))
};

struct BitwiseNot : Functor<kOnBools | kOnIntegers | kSameOutput> {
  SCONCE_APPLY((T x), static_cast<T>(x ^ static_cast<T>(-1)))
};

/// A count that is negative, or not less than the width, shifts every bit out, as in ShiftRight.
struct ShiftLeft : Functor<kOnIntegers> {
  SCONCE_APPLY((T x, T count), static_cast<wrapping_t<T>>(count) < 8 * sizeof(T)
                                   ? static_cast<T>(static_cast<wrapping_t<T>>(x) << count)
                                   : T(0))
};

struct ShiftRight : Functor<kOnIntegers> {
  SCONCE_APPLY((T x, T count),
               x >> (static_cast<wrapping_t<T>>(count) < 8 * sizeof(T) ? count
                                                                       : T(8 * sizeof(T) - 1)))
};

struct Where : Functor<kOnAll | kSameOutput> {
  SCONCE_APPLY((bool condition, T a, T b), condition ? a : b)
};

}  // namespace at::inline sconce::math
