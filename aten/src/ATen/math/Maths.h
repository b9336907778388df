#pragma once

// The scalar maths that functors are written in, for float and double on either device.
#include <ATen/math/Cast.h>

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

// glibc declares its vector routines only under -ffast-math, though they need none of it.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__CUDACC__) && __GLIBC_MINOR__ >= 35
#define SCONCE_VECTOR_ROUTINE(name, ...)                                                      \
  extern "C"                                                                                  \
      __attribute__((simd("notinbranch"))) float name##f(float __VA_OPT__(, float)) noexcept; \
  extern "C" __attribute__((simd("notinbranch"))) double name(double __VA_OPT__(, double)) noexcept;
#else
#define SCONCE_VECTOR_ROUTINE(name, ...)
#endif

// clang-format off
#define SCONCE_FOR_EACH_TRANSCENDENTAL(_)                                          \
  _(acos) _(acosh) _(asin) _(asinh) _(atan) _(atanh) _(cos) _(cosh) _(erf) _(erfc) \
  _(exp) _(exp2) _(expm1) _(log) _(log1p) _(log2) _(sin) _(sinh) _(tan) _(tanh)
// clang-format on

SCONCE_FOR_EACH_TRANSCENDENTAL(SCONCE_VECTOR_ROUTINE)
SCONCE_VECTOR_ROUTINE(atan2, binary)
SCONCE_VECTOR_ROUTINE(hypot, binary)
SCONCE_VECTOR_ROUTINE(pow, binary)

namespace at::inline sconce::math {

#define SCONCE_UNARY_MATHS(name)                             \
  SCONCE_INLINE float name(float x) { return ::name##f(x); } \
  SCONCE_INLINE double name(double x) { return ::name(x); }
#define SCONCE_BINARY_MATHS(name)                                        \
  SCONCE_INLINE float name(float a, float b) { return ::name##f(a, b); } \
  SCONCE_INLINE double name(double a, double b) { return ::name(a, b); }

SCONCE_FOR_EACH_TRANSCENDENTAL(SCONCE_UNARY_MATHS)
SCONCE_UNARY_MATHS(ceil)
SCONCE_UNARY_MATHS(fabs)
SCONCE_UNARY_MATHS(floor)
SCONCE_UNARY_MATHS(log10)
SCONCE_UNARY_MATHS(rint)
SCONCE_UNARY_MATHS(sqrt)
SCONCE_UNARY_MATHS(trunc)
SCONCE_BINARY_MATHS(atan2)
SCONCE_BINARY_MATHS(copysign)
SCONCE_BINARY_MATHS(fmod)
SCONCE_BINARY_MATHS(hypot)
SCONCE_BINARY_MATHS(pow)

#undef SCONCE_BINARY_MATHS
#undef SCONCE_UNARY_MATHS
#undef SCONCE_FOR_EACH_TRANSCENDENTAL
#undef SCONCE_VECTOR_ROUTINE

template <class T>
SCONCE_INLINE T infinity() {
  return cast<T>(c10::detail::reinterpret_bits<float>(0x7f800000U));
}

template <class T>
SCONCE_INLINE bool isnan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

/// A NaN in either gives NaN.
template <class T>
SCONCE_INLINE T max(T a, T b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (is_same<T, float>) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
  return (a > b) | isnan(a) ? a : b;
}

template <class T>
SCONCE_INLINE T min(T a, T b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (is_same<T, float>) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
  return (a < b) | isnan(a) ? a : b;
}

template <class T>
SCONCE_INLINE T rsqrt(T x) {
#ifdef __CUDA_ARCH__
  if constexpr (is_same<T, float>) return ::rsqrtf(x);
#endif
  return T(1) / sqrt(x);
}

/// a / b within 2 ulp, for 1 <= b; it may give 0 once b passes 2^126.
template <class T>
SCONCE_INLINE T quick_divide(T a, T b) {
#ifdef __CUDA_ARCH__
  if constexpr (is_same<T, float>) return __fdividef(a, b);
#endif
  return a / b;
}

/// 2^x to about 2 ulp. In float, a result below 2^-126 may be 0, and one above 2^127 infinite.
template <class T>
SCONCE_INLINE T quick_exp2(T x) {
  if constexpr (is_same<T, float>) {
#ifdef __CUDA_ARCH__
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#else
    // Inline, since a call to a vector routine spills every register of the loop around it.
    x = x < -127 ? -127 : x;
    x = x > 128 ? 128 : x;
    // The sum's lowest bits are x, rounded and biased as an exponent is.
    constexpr float kRounder = 0x1.8p23F + 127;
    const float sum = x + kRounder;
    const float rest = x - (sum - kRounder);
    float power = 0.00132647273F;
    power = power * rest + 0.00967151299F;
    power = power * rest + 0.0555073358F;
    power = power * rest + 0.240222424F;
    power = power * rest + 0.693147004F;
    using c10::detail::reinterpret_bits;
    return (power * rest + 1) * reinterpret_bits<float>(reinterpret_bits<uint32_t>(sum) << 23);
#endif
  } else {
    return exp2(x);
  }
}

/// e^x with a relative error of about |x| * 2^-24 in float: for terms that are then added to 1.
template <class T>
SCONCE_INLINE T quick_exp(T x) {
  if constexpr (is_same<T, float>) {
    return quick_exp2(x * 1.44269504F);
  } else {
    return exp(x);
  }
}

}  // namespace at::inline sconce::math
