#pragma once

// NVRTC reads this file too.
#include <c10/util/ReducedFloat.h>

#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)
#include <cuda_bf16.h>
#endif

namespace c10::detail::inline sconce {

SCONCE_INLINE uint16_t float_to_bfloat16(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  // The paired form runs on the ALUs; the single one queues for the slower conversion unit.
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(0.0F), "f"(value));
  return static_cast<uint16_t>(pair);
#else
  const auto bits = reinterpret_bits<uint32_t>(value);
  const uint32_t nearest_even = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  return static_cast<uint16_t>((bits & 0x7fffffffU) > 0x7f800000U ? 0x7fc0 : nearest_even);
#endif
}

}  // namespace c10::detail::inline sconce

namespace c10::inline sconce {

/// The upper half of a float. Arithmetic goes through float.
struct alignas(2) BFloat16 {
  uint16_t x;

  struct from_bits_t {};
  static constexpr C10_HOST_DEVICE from_bits_t from_bits() { return {}; }

  BFloat16() = default;
  constexpr C10_HOST_DEVICE BFloat16(uint16_t bits, from_bits_t /*tag*/) : x(bits) {}
  SCONCE_INLINE BFloat16(float value) : x(detail::float_to_bfloat16(value)) {}
  SCONCE_INLINE operator float() const {
    return detail::reinterpret_bits<float>(uint32_t{x} << 16);
  }
  SCONCE_REDUCED_FLOAT_PRINTING(BFloat16)

#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)
  SCONCE_INLINE BFloat16(const __nv_bfloat16& value) : x(static_cast<__nv_bfloat16_raw>(value).x) {}
  SCONCE_INLINE explicit operator __nv_bfloat16() const { return __nv_bfloat16_raw{x}; }
#endif
};

SCONCE_REDUCED_FLOAT_ARITHMETIC(BFloat16)

#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)
__device__ inline BFloat16 __ldg(const BFloat16* pointer) { return {::__ldg(&pointer->x), {}}; }
#endif

}  // namespace c10::inline sconce

#ifndef __CUDACC_RTC__
template <>
class std::numeric_limits<c10::BFloat16>
    : public c10::detail::ReducedFloatLimits<c10::BFloat16, 7> {};
#endif
