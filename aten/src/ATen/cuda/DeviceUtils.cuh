#pragma once

// Warp operations that take every dtype.

#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>

__device__ inline unsigned ACTIVE_MASK() { return __activemask(); }

__device__ inline void WARP_SYNC(unsigned mask = ~0U) { __syncwarp(mask); }

__device__ inline unsigned WARP_BALLOT(int predicate, unsigned mask = ~0U) {
  return __ballot_sync(mask, predicate);
}

#define SCONCE_WARP_SHUFFLE(NAME, intrinsic, Lane)                                                 \
  template <class T>                                                                               \
  __device__ T NAME(T value, Lane lane, int width = C10_WARP_SIZE, unsigned mask = ~0U) {          \
    if constexpr (requires { T::from_bits(); }) {                                                  \
      return T(static_cast<uint16_t>(intrinsic(mask, int{value.x}, lane, width)), T::from_bits()); \
    } else {                                                                                       \
      return static_cast<T>(intrinsic(mask, value, lane, width));                                  \
    }                                                                                              \
  }
SCONCE_WARP_SHUFFLE(WARP_SHFL, __shfl_sync, int)
SCONCE_WARP_SHUFFLE(WARP_SHFL_XOR, __shfl_xor_sync, int)
SCONCE_WARP_SHUFFLE(WARP_SHFL_UP, __shfl_up_sync, unsigned)
SCONCE_WARP_SHUFFLE(WARP_SHFL_DOWN, __shfl_down_sync, unsigned)
#undef SCONCE_WARP_SHUFFLE

/// Loads through the read-only cache.
template <class T>
__device__ T doLdg(const T* address) {
  return __ldg(address);
}
