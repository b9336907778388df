#pragma once

// NVRTC reads this file too.
#include <c10/util/ReducedFloat.h>

#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)
#include <cuda_fp16.h>
#endif

namespace c10::detail::inline sconce {

// The host conversions have no branch, so loops over them vectorise.
SCONCE_INLINE float half_to_float(uint16_t bits) {
#ifdef __CUDA_ARCH__
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
#else
  const uint32_t magnitude = bits & 0x7fffU;
  const uint32_t rebias = magnitude >= 0x7c00 ? (255 - 31) << 23 : (127 - 15) << 23;
  const float subnormal = static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F;
  const uint32_t widened =
      magnitude < 0x400 ? reinterpret_bits<uint32_t>(subnormal) : (magnitude << 13) + rebias;
  return reinterpret_bits<float>(widened | (bits & 0x8000U) << 16);
#endif
}

SCONCE_INLINE uint16_t float_to_half(float value) {
#ifdef __CUDA_ARCH__
  uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
#else
  const auto bits = reinterpret_bits<uint32_t>(value);
  const uint32_t magnitude = bits & 0x7fffffffU;
  // Floats in [0.5, 1) are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
  const uint32_t subnormal =
      reinterpret_bits<uint32_t>(reinterpret_bits<float>(magnitude) + 0.5F) - 0x3f000000U;
  const uint32_t normal = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  uint32_t narrowed = magnitude < 0x38800000U ? subnormal : normal;
  narrowed = magnitude >= 0x47800000U ? 0x7c00 : narrowed;
  narrowed = magnitude > 0x7f800000U ? 0x7e00 : narrowed;
  return static_cast<uint16_t>(narrowed | (bits >> 16 & 0x8000));
#endif
}

}  // namespace c10::detail::inline sconce

namespace c10::inline sconce {

/// IEEE binary16. Arithmetic goes through float.
struct alignas(2) Half {
  uint16_t x;

  struct from_bits_t {};
  static constexpr C10_HOST_DEVICE from_bits_t from_bits() { return {}; }

  Half() = default;
  constexpr C10_HOST_DEVICE Half(uint16_t bits, from_bits_t /*tag*/) : x(bits) {}
  SCONCE_INLINE Half(float value) : x(detail::float_to_half(value)) {}
  SCONCE_INLINE operator float() const { return detail::half_to_float(x); }
  SCONCE_REDUCED_FLOAT_PRINTING(Half)

#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)
  SCONCE_INLINE Half(const __half& value) : x(static_cast<__half_raw>(value).x) {}
  SCONCE_INLINE operator __half() const { return __half_raw{x}; }
#endif
};

SCONCE_REDUCED_FLOAT_ARITHMETIC(Half)

#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)
__device__ inline Half __ldg(const Half* pointer) { return {::__ldg(&pointer->x), {}}; }

// Without these, comparing as float and comparing as __half would match equally well.
#define SCONCE_HALF_COMPARISON(op)                                           \
  template <class A, class B>                                                \
    requires(detail::ComparesAsFloat<A, B> || detail::ComparesAsFloat<B, A>) \
  SCONCE_INLINE bool operator op(A a, B b) {                                 \
    return detail::Widened<A>(a) op detail::Widened<B>(b);                   \
  }

}  // namespace c10::inline sconce

namespace c10::detail::inline sconce {

template <class A, class B>
concept ComparesAsFloat =
    std::is_same_v<A, Half> && (std::is_same_v<B, Half> || std::is_arithmetic_v<B>);
template <class T>
using Widened = std::conditional_t<std::is_same_v<T, Half>, float, T>;

}  // namespace c10::detail::inline sconce

namespace c10::inline sconce {

SCONCE_HALF_COMPARISON(==)
SCONCE_HALF_COMPARISON(!=)
SCONCE_HALF_COMPARISON(<)
SCONCE_HALF_COMPARISON(<=)
SCONCE_HALF_COMPARISON(>)
SCONCE_HALF_COMPARISON(>=)
#undef SCONCE_HALF_COMPARISON
#endif

}  // namespace c10::inline sconce

#ifndef __CUDACC_RTC__
template <>
class std::numeric_limits<c10::Half> : public c10::detail::ReducedFloatLimits<c10::Half, 10> {};
#endif
