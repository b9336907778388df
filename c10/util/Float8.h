#pragma once

// What the 8-bit floats share. NVRTC reads this file too.
#include <c10/util/Half.h>

#ifndef __CUDACC_RTC__
#include <iosfwd>
#endif

namespace c10::detail::inline sconce {

/// Which bit patterns are not numbers.
enum class Float8Specials : uint8_t {
  Ieee,          ///< The highest exponent holds the infinities and the NaNs.
  Finite,        ///< Only the highest magnitude is NaN.
  UnsignedZero,  ///< The one NaN takes the place of negative zero.
};

/// A float of one byte. Casts round to nearest even and do not saturate: what overflows becomes
/// infinite, or NaN where there is no infinity. Arithmetic goes through float.
template <int kFraction, int kBias, Float8Specials kSpecials>
struct Float8 {
  uint8_t x;

  static constexpr bool kHasInfinity = kSpecials == Float8Specials::Ieee;
  static constexpr bool kHasNegativeZero = kSpecials != Float8Specials::UnsignedZero;
  static constexpr uint32_t kNan = kHasNegativeZero ? 0x7f : 0x80;
  /// The magnitude that follows the largest finite one.
  static constexpr uint32_t kOverflow = kHasInfinity ? 0x80 - (1 << kFraction) : kNan;

  struct from_bits_t {};
  static constexpr C10_HOST_DEVICE from_bits_t from_bits() { return {}; }

  Float8() = default;
  constexpr C10_HOST_DEVICE Float8(uint8_t bits, from_bits_t /*tag*/) : x(bits) {}
  SCONCE_INLINE Float8(float value) : x(narrow(value)) {}

  SCONCE_INLINE operator float() const {
    // The same bits in a half, subnormal or not, differ only by their bias.
    const uint32_t sign = kHasNegativeZero || !isnan() ? (x & 0x80U) << 8 : 0;
    const uint32_t magnitude = isnan() ? 0x7e00 : (x & 0x7fU) << (10 - kFraction);
    return half_to_float(static_cast<uint16_t>(sign | magnitude)) * float{1 << (15 - kBias)};
  }

  SCONCE_INLINE bool isinf() const { return kHasInfinity && (x & 0x7fU) == kOverflow; }
  SCONCE_INLINE bool isnan() const {
    return kHasNegativeZero ? (x & 0x7fU) >= kOverflow + (kHasInfinity ? 1 : 0) : x == kNan;
  }

  // As friends, these cost nothing to code that has no use for them.
  SCONCE_REDUCED_FLOAT_ARITHMETIC(Float8, friend)
  SCONCE_REDUCED_FLOAT_PRINTING(Float8)

 private:
  // It has no branch, so loops over it vectorise.
  static SCONCE_INLINE uint8_t narrow(float value) {
    constexpr int kDropped = 23 - kFraction;
    // Floats from this one on are as far apart as the subnormals, so adding it does the rounding.
    constexpr float kRounder = 1 << (kDropped + 1 - kBias);
    const auto bits = reinterpret_bits<uint32_t>(value);
    const uint32_t magnitude = bits & 0x7fffffffU;
    const uint32_t subnormal =
        reinterpret_bits<uint32_t>(reinterpret_bits<float>(magnitude) + kRounder) -
        reinterpret_bits<uint32_t>(kRounder);
    const uint32_t below_half = (1U << (kDropped - 1)) - 1;
    const uint32_t normal =
        (magnitude - ((127 - kBias) << 23) + below_half + (magnitude >> kDropped & 1)) >> kDropped;
    uint32_t narrowed = magnitude < (128 - kBias) << 23 ? subnormal : normal;
    narrowed = narrowed < kOverflow ? narrowed : kOverflow;
    if constexpr (kHasInfinity) narrowed = magnitude > 0x7f800000U ? kNan : narrowed;
    const uint32_t sign = kHasNegativeZero || narrowed != 0 ? bits >> 24 & 0x80 : 0;
    return static_cast<uint8_t>(narrowed | sign);
  }
};

}  // namespace c10::detail::inline sconce

#ifndef __CUDACC_RTC__
template <int kFraction, int kBias, c10::detail::Float8Specials kSpecials>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): it is a specialisation for our own type
class std::numeric_limits<c10::detail::Float8<kFraction, kBias, kSpecials>>
    : public std::numeric_limits<float> {
  using T = c10::detail::Float8<kFraction, kBias, kSpecials>;
  static constexpr C10_HOST_DEVICE T bits(uint32_t value) {
    return T(static_cast<uint8_t>(value), T::from_bits());
  }

 public:
  static constexpr bool has_infinity = T::kHasInfinity;
  static constexpr bool has_signaling_NaN = false;
  static constexpr bool is_iec559 = false;
  static constexpr int digits = kFraction + 1;
  static constexpr int digits10 = 0;
  static constexpr int max_digits10 = 2 + digits * 301 / 1000;
  static constexpr int min_exponent = 2 - kBias;
  static constexpr int max_exponent = static_cast<int>((T::kOverflow - 1) >> kFraction) - kBias + 1;
  static constexpr int min_exponent10 = (1 - kBias) * 301 / 1000;
  static constexpr int max_exponent10 = max_exponent * 301 / 1000;
  static constexpr C10_HOST_DEVICE T min() { return bits(1 << kFraction); }
  static constexpr C10_HOST_DEVICE T max() { return bits(T::kOverflow - 1); }
  static constexpr C10_HOST_DEVICE T lowest() { return bits(0x80 | (T::kOverflow - 1)); }
  static constexpr C10_HOST_DEVICE T epsilon() { return bits((kBias - kFraction) << kFraction); }
  static constexpr C10_HOST_DEVICE T round_error() { return bits((kBias - 1) << kFraction); }
  /// NaN, unless has_infinity.
  static constexpr C10_HOST_DEVICE T infinity() { return bits(T::kOverflow); }
  static constexpr C10_HOST_DEVICE T quiet_NaN() { return bits(T::kNan); }
  static constexpr C10_HOST_DEVICE T signaling_NaN() { return quiet_NaN(); }
  static constexpr C10_HOST_DEVICE T denorm_min() { return bits(1); }
};
#endif
