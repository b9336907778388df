#pragma once

#include <c10/macros/Macros.h>

namespace at::inline sconce::native::cuda {

/// Divides by a number that is fixed for a launch. Made on the host and used on the device.
struct Divider {
  uint64_t divisor;
  uint32_t multiplier;
  uint32_t shift;

#ifndef __CUDACC_RTC__
  /// `divisor` is at least 1.
  static Divider by(int64_t divisor) {
    const auto wide = static_cast<uint64_t>(divisor);
    if (wide == 1 || wide > INT32_MAX) return {wide, 0, wide == 1 ? 0U : 31U};
    const uint32_t shift = 64 - __builtin_clzll(wide - 1);
    // The low 32 bits of the 33-bit reciprocal; quotient() adds the dividend for the top one.
    return {wide, static_cast<uint32_t>((uint64_t{1} << (32 + shift)) / wide + 1), shift};
  }
#endif

  /// A 32-bit dividend, which must be below 2^31, costs a multiplication; a 64-bit one a division.
  template <class Index>
  SCONCE_INLINE Index quotient(Index dividend) const {
    if constexpr (sizeof(Index) == 4) {
      const auto n = static_cast<uint32_t>(dividend);
      return static_cast<Index>((static_cast<uint32_t>(uint64_t{n} * multiplier >> 32) + n) >>
                                shift);
    } else {
      return static_cast<Index>(static_cast<uint64_t>(dividend) / divisor);
    }
  }

  /// Returns the remainder and leaves the quotient in `index`.
  template <class Index>
  SCONCE_INLINE Index peel(Index& index) const {
    const Index rest = quotient(index);
    const Index remainder = index - rest * static_cast<Index>(divisor);
    index = rest;
    return remainder;
  }
};

}  // namespace at::inline sconce::native::cuda
