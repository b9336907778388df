#pragma once

#include <ATen/math/Functor.h>

namespace at::inline sconce::math {

struct Acos : Functor<kToFloat | kTranscendental> {
  SCONCE_APPLY((T x), acos(x))
};

struct Asin : Functor<kToFloat | kTranscendental> {
  SCONCE_APPLY((T x), asin(x))
};

struct Atan : Functor<kToFloat | kTranscendental> {
  SCONCE_APPLY((T x), atan(x))
};

struct Cos : Functor<kToFloat | kTranscendental> {
  SCONCE_APPLY((T x), cos(x))
};

struct Cosh : Functor<kToFloat | kTranscendental> {
  SCONCE_APPLY((T x), cosh(x))
};

struct Erf : Functor<kToFloat | kTranscendental> {
  SCONCE_APPLY((T x), erf(x))
};

struct Exp : Functor<kToFloat | kTranscendental> {
  template <class T>
  static SCONCE_INLINE T apply(T x) {
#ifndef __CUDA_ARCH__
    // Good to a few ulp, and inline, which glibc's vector routine is not.
    if constexpr (is_same<T, float>) {
      using c10::detail::reinterpret_bits;
      x = x < -104 ? -104 : x;
      x = x > 89 ? 89 : x;
      constexpr float kRounder = 0x1.8p23F + 254;
      const T sum = x * 1.44269504F + kRounder;
      const T whole = sum - kRounder;
      const T rest = x - whole * 0.693359375F + whole * 2.12194440e-4F;
      T series = 0.00138144335F;
      series = series * rest + 0.00836879667F;
      series = series * rest + 0.0416683964F;
      series = series * rest + 0.166665196F;
      series = series * rest + 0.49999994F;
      series = series * rest + 1;
      // Two powers of two, since one cannot reach the subnormals.
      const auto exponents = reinterpret_bits<uint32_t>(sum);
      return (series * rest + 1) * reinterpret_bits<float>(exponents >> 1 << 23) *
             reinterpret_bits<float>((exponents + 1) >> 1 << 23);
    }
#endif
    return exp(x);
  }
};

struct Exp2 : Functor<kToFloat | kTranscendental> {
  SCONCE_APPLY((T x), exp2(x))
};

struct Expm1 : Functor<kToFloat | kTranscendental> {
  SCONCE_APPLY((T x), expm1(x))
};

struct Log : Functor<kToFloat | kTranscendental> {
  SCONCE_APPLY((T x), log(x))
};

struct Log10 : Functor<kToFloat | kTranscendental> {
  template <class T>
  static SCONCE_INLINE T apply(T x) {
    // CUDA's log10 misses some powers of ten, and so does glibc's vector routine.
#ifdef __CUDA_ARCH__
    const T estimate = log10(x);
    const T whole = rint(estimate);
    if (!(fabs(estimate - whole) < T(1e-5))) return estimate;
    double power = 1;
    for (T i = 0; i < fabs(whole); ++i) power *= 10;
    return x == static_cast<T>(whole < 0 ? 1 / power : power) ? whole : estimate;
#else
    if constexpr (is_same<T, float>) return static_cast<T>(log(double{x}) * 0.43429448190325182765);
    return log10(x);
#endif
  }
};

struct Log1p : Functor<kToFloat | kTranscendental> {
  SCONCE_APPLY((T x), log1p(x))
};

struct Log2 : Functor<kToFloat | kTranscendental> {
  template <class T>
  static SCONCE_INLINE T apply(T x) {
#ifdef __CUDA_ARCH__
    // CUDA's misses some powers of two, which are the doubles with no fraction bits.
    if constexpr (is_same<T, double>) {
      if (c10::detail::reinterpret_bits<uint64_t>(x) << 12 == 0) return rint(log2(x));
    }
#endif
    return log2(x);
  }
};

struct Rsqrt : Functor<kToFloat> {
  SCONCE_APPLY((T x), rsqrt(x))
};

struct Sin : Functor<kToFloat | kTranscendental> {
  SCONCE_APPLY((T x), sin(x))
};

struct Sinh : Functor<kToFloat | kTranscendental> {
  SCONCE_APPLY((T x), sinh(x))
};

struct Sqrt : Functor<kToFloat> {
  SCONCE_APPLY((T x), sqrt(x))
};

struct Tan : Functor<kToFloat | kTranscendental> {
  SCONCE_APPLY((T x), tan(x))
};

struct Tanh : Functor<kToFloat | kTranscendental> {
  template <class T>
  static SCONCE_INLINE T apply(T x) {
#ifndef __CUDA_ARCH__
    // Good to about 2 ulp, and faster than glibc's vector routine, which gathers from a table.
    if constexpr (is_same<T, float>) {
      const T square = x * x;
      T series = -0.00570498407F;
      series = series * square + 0.0206390843F;
      series = series * square - 0.0537397154F;
      series = series * square + 0.133314416F;
      series = series * square - 0.333332807F;
      const T size = fabs(x);
      const T near_zero = size + size * square * series;
      return copysign(size < 0.625F ? near_zero : 1 - 2 / (quick_exp(2 * size) + 1), x);
    }
#endif
    return tanh(x);
  }
};

struct Reciprocal : Functor<kToFloat> {
  SCONCE_APPLY((T x), T(1) / x)
};

struct ReciprocalSquare : Functor<kOnFloats> {
  SCONCE_APPLY((T x), T(1) / (x * x))
};

struct Neg : Functor<kOnNumbers | kSameOutput> {
  SCONCE_APPLY((T x), negate(x))
};

struct Abs : Functor<kOnNumbers | kSameOutput> {
  template <class T>
  static SCONCE_INLINE T apply(T x) {
    if constexpr (is_floating<T>) {
      return fabs(x);
    } else {
      return x < 0 ? negate(x) : x;
    }
  }
};

struct Sign : Functor<kOnAll | kSameOutput> {
  SCONCE_APPLY((T x), x > T(0) ? T(1) : static_cast<T>(-int{x < T(0)}))
};

struct Ceil : Functor<kOnNumbers | kSameOutput> {
  template <class T>
  static SCONCE_INLINE T apply(T x) {
    if constexpr (is_floating<T>) return ceil(x);
    return x;
  }
};

struct Floor : Functor<kOnNumbers | kSameOutput> {
  template <class T>
  static SCONCE_INLINE T apply(T x) {
    if constexpr (is_floating<T>) return floor(x);
    return x;
  }
};

struct Round : Functor<kOnNumbers | kSameOutput> {
  template <class T>
  static SCONCE_INLINE T apply(T x) {
    if constexpr (is_floating<T>) return rint(x);
    return x;
  }
};

struct Trunc : Functor<kOnNumbers | kSameOutput> {
  template <class T>
  static SCONCE_INLINE T apply(T x) {
    if constexpr (is_floating<T>) return trunc(x);
    return x;
  }
};

struct Frac : Functor<kOnFloats | kSameOutput | kSeldom> {
  SCONCE_APPLY((T x), x - trunc(x))
};

struct RoundDecimals : Functor<kOnFloats | kSameOutput> {
  SCONCE_APPLY((T x, T scale, bool coarser),
               coarser ? rint(x / scale) * scale : rint(x* scale) / scale)
};

struct NanToNum : Functor<kOnFloats | kSameOutput> {
  template <class T>
  static SCONCE_INLINE T apply(T x, T nan, T positive, T negative) {
    const T limited = x == infinity<T>() ? positive : x == -infinity<T>() ? negative : x;
    return isnan(x) ? nan : limited;
  }
};

}  // namespace at::inline sconce::math
