#pragma once

// What the floats narrower than float share. NVRTC reads this file too.
#include <c10/macros/Macros.h>

#ifndef __CUDACC_RTC__
#include <iosfwd>
#include <limits>
#include <type_traits>
#endif

namespace c10::detail::inline sconce {

template <class To, class From>
SCONCE_INLINE To reinterpret_bits(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
#ifdef __CUDA_ARCH__
  memcpy(&result, &value, sizeof(To));
#else
  __builtin_memcpy(&result, &value, sizeof(To));
#endif
  return result;
}

/// Mixed with a narrow float, an integer is rounded to it, while float and double widen it.
template <class T>
concept Integer = !__is_class(T) && !__is_enum(T) && requires(T value) { value % 2; };

#ifndef __CUDACC_RTC__
/// std::numeric_limits of a 16-bit IEEE-style float with kFraction stored fraction bits.
template <class T, int kFraction>
struct ReducedFloatLimits : std::numeric_limits<float> {
 private:
  static constexpr int kBias = (1 << (14 - kFraction)) - 1;
  static constexpr int kInfinity = (2 * kBias + 1) << kFraction;
  static constexpr C10_HOST_DEVICE T bits(int value) {
    return T(static_cast<uint16_t>(value), T::from_bits());
  }

 public:
  static constexpr int digits = kFraction + 1;
  static constexpr int digits10 = kFraction * 301 / 1000;
  static constexpr int max_digits10 = 2 + digits * 301 / 1000;
  static constexpr int min_exponent = 2 - kBias;
  static constexpr int max_exponent = kBias + 1;
  static constexpr int min_exponent10 = (1 - kBias) * 301 / 1000;
  static constexpr int max_exponent10 = max_exponent * 301 / 1000;
  static constexpr C10_HOST_DEVICE T min() { return bits(1 << kFraction); }
  static constexpr C10_HOST_DEVICE T max() { return bits(kInfinity - 1); }
  static constexpr C10_HOST_DEVICE T lowest() { return bits(0x8000 | (kInfinity - 1)); }
  static constexpr C10_HOST_DEVICE T epsilon() { return bits((kBias - kFraction) << kFraction); }
  static constexpr C10_HOST_DEVICE T round_error() { return bits((kBias - 1) << kFraction); }
  static constexpr C10_HOST_DEVICE T infinity() { return bits(kInfinity); }
  static constexpr C10_HOST_DEVICE T quiet_NaN() { return bits(kInfinity | 1 << (kFraction - 1)); }
  static constexpr C10_HOST_DEVICE T signaling_NaN() { return bits(kInfinity | 1); }
  static constexpr C10_HOST_DEVICE T denorm_min() { return bits(1); }
};
#endif

}  // namespace c10::detail::inline sconce

// nvcc loses the friends that follow one with an `auto` parameter.
#define SCONCE_REDUCED_FLOAT_OPERATOR(T, op, ...)                                               \
  __VA_ARGS__ SCONCE_INLINE T operator op(T a, T b) { return float(a) op float(b); }            \
  __VA_ARGS__ SCONCE_INLINE float operator op(T a, float b) { return float(a) op b; }           \
  __VA_ARGS__ SCONCE_INLINE float operator op(float a, T b) { return a op float(b); }           \
  __VA_ARGS__ SCONCE_INLINE double operator op(T a, double b) { return double(float(a)) op b; } \
  __VA_ARGS__ SCONCE_INLINE double operator op(double a, T b) { return a op double(float(b)); } \
  template <::c10::detail::Integer I>                                                           \
  __VA_ARGS__ SCONCE_INLINE T operator op(T a, I b) {                                           \
    return a op T(float(b));                                                                    \
  }                                                                                             \
  template <::c10::detail::Integer I>                                                           \
  __VA_ARGS__ SCONCE_INLINE T operator op(I a, T b) {                                           \
    return T(float(a)) op b;                                                                    \
  }                                                                                             \
  __VA_ARGS__ SCONCE_INLINE T& operator op##=(T & a, T b) { return a = a op b; }                \
  __VA_ARGS__ SCONCE_INLINE float& operator op##=(float& a, T b) { return a = a op b; }

#ifdef __CUDACC_RTC__
#define SCONCE_REDUCED_FLOAT_PRINTING(T)
#else
#define SCONCE_REDUCED_FLOAT_PRINTING(T)                                                \
  template <class Char>                                                                 \
  friend std::basic_ostream<Char>& operator<<(std::basic_ostream<Char>& out, T value) { \
    return out << static_cast<float>(value);                                            \
  }
#endif

/// A further argument goes before each definition.
#define SCONCE_REDUCED_FLOAT_ARITHMETIC(T, ...)                    \
  __VA_ARGS__ SCONCE_INLINE T operator-(T a) { return -float(a); } \
  SCONCE_REDUCED_FLOAT_OPERATOR(T, +, __VA_ARGS__)                 \
  SCONCE_REDUCED_FLOAT_OPERATOR(T, -, __VA_ARGS__)                 \
  SCONCE_REDUCED_FLOAT_OPERATOR(T, *, __VA_ARGS__)                 \
  SCONCE_REDUCED_FLOAT_OPERATOR(T, /, __VA_ARGS__)
