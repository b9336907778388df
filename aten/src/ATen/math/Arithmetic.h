#pragma once

#include <ATen/math/Functor.h>

namespace at::inline sconce::math {

struct Add : Functor<kOnAll | kWideScalars> {
  SCONCE_APPLY((T a, T b), plus(a, b))
};

struct AddScaled : Functor<kOnAll | kWideScalars> {
  SCONCE_APPLY((T a, T b, T alpha), plus(a, times(alpha, b)))
};

struct Sub : Functor<kOnNumbers | kWideScalars> {
  SCONCE_APPLY((T a, T b), minus(a, b))
};

struct Mul : Functor<kOnAll | kWideScalars> {
  SCONCE_APPLY((T a, T b), times(a, b))
};

struct Div : Functor<kToFloat | kWideScalars> {
  SCONCE_APPLY((T a, T b), a / b)
};

struct DivTrunc : Functor<kOnNumbers | kWideScalars | kDivides> {
  template <class T>
  static SCONCE_INLINE T apply(T a, T b) {
    if constexpr (is_floating<T>) {
      return trunc(a / b);
    } else {
      // The lowest value over -1 would trap, as would a zero, which the caller reports.
      return b == -1 || b == 0 ? negate(a) : a / b;
    }
  }
};

/// The remainder with the dividend's sign.
struct Fmod : Functor<kOnNumbers | kDivides> {
  template <class T>
  static SCONCE_INLINE T apply(T a, T b) {
    if constexpr (is_floating<T>) {
      return fmod(a, b);
    } else {
      return b == -1 || b == 0 ? 0 : a % b;
    }
  }
};

/// The remainder with the divisor's sign.
struct Remainder : Functor<kOnNumbers | kDivides> {
  template <class T>
  static SCONCE_INLINE T apply(T a, T b) {
    const T rest = Fmod::apply(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  }
};

struct DivFloor : Functor<kOnNumbers | kWideScalars | kDivides> {
  template <class T>
  static SCONCE_INLINE T apply(T a, T b) {
    const T rest = Fmod::apply(a, b);
    const T borrow = rest != 0 && (rest < 0) != (b < 0) ? 1 : 0;
    if constexpr (is_floating<T>) {
      // floor(a / b) is one too high where the quotient rounds up to a whole number.
      const T quotient = (a - rest) / b - borrow;
      const T below = floor(quotient);
      const T whole = quotient - below > T(0.5) ? below + 1 : below;
      return b == 0 ? a / b : quotient == 0 ? copysign(T(0), a / b) : whole;
    } else {
      return DivTrunc::apply(a, b) - borrow;
    }
  }
};

struct Pow : Functor<kOnNumbers | kTranscendental> {
  template <class T>
  static SCONCE_INLINE T apply(T base, T exponent) {
    if constexpr (is_floating<T>) {
#ifdef __CUDA_ARCH__
      // CUDA's pow misses some exact results. Squaring finds them, if no step has to round.
      if (exponent >= 0 && exponent < 64 && exponent == trunc(exponent)) {
        T result = 1;
        bool exact = true;
        const auto multiply_by = [&](T factor) {
          const T product = result * factor;
          exact &= ::fma(result, factor, -product) == 0;
          result = product;
        };
        for (int bit = 32; bit != 0; bit >>= 1) {
          multiply_by(result);
          if ((static_cast<int>(exponent) & bit) != 0) multiply_by(base);
        }
        if (exact) return result;
      }
#endif
      return pow(base, exponent);
    } else {
      if (exponent < 0 && base != 1 && base != -1) return 0;
      T result = 1;
      for (auto bits = static_cast<wrapping_t<T>>(exponent); bits != 0; bits >>= 1) {
        if ((bits & 1) != 0) result = times(result, base);
        base = times(base, base);
      }
      return result;
    }
  }
};

struct Square : Functor<kOnNumbers> {
  SCONCE_APPLY((T x), times(x, x))
};

struct Cube : Functor<kOnNumbers> {
  SCONCE_APPLY((T x), times(times(x, x), x))
};

struct Atan2 : Functor<kToFloat | kTranscendental> {
  SCONCE_APPLY((T y, T x), atan2(y, x))
};

struct Maximum : Functor<kOnAll> {
  SCONCE_APPLY((T a, T b), max(a, b))
};

struct Minimum : Functor<kOnAll> {
  SCONCE_APPLY((T a, T b), min(a, b))
};

/// A NaN gives way to the other operand, as in Fmin.
struct Fmax : Functor<kOnFloats | kSeldom> {
  SCONCE_APPLY((T a, T b), (a >= b) | isnan(b) ? a : b)
};

struct Fmin : Functor<kOnFloats | kSeldom> {
  SCONCE_APPLY((T a, T b), (a <= b) | isnan(b) ? a : b)
};

struct Copysign : Functor<kToFloat | kSeldom> {
  SCONCE_APPLY((T size, T sign), copysign(size, sign))
};

struct Clamp : Functor<kOnNumbers> {
  SCONCE_APPLY((T x, T low, T high), min(max(x, low), high))
};

struct Addcmul : Functor<kOnNumbers> {
  SCONCE_APPLY((T x, T a, T b, T value), plus(x, times(times(value, a), b)))
};

struct Addcdiv : Functor<kOnFloats> {
  SCONCE_APPLY((T x, T a, T b, T value), x + value * a / b)
};

/// Works from the nearer end, so that weights 0 and 1 are exact.
struct Lerp : Functor<kOnFloats> {
  template <class T>
  static SCONCE_INLINE T apply(T start, T end, T weight) {
    const T span = end - start;
    return fabs(weight) < T(0.5) ? start + weight * span : end - (1 - weight) * span;
  }
};

}  // namespace at::inline sconce::math
