#pragma once

#include <ATen/native/cuda/common/kernels/Keep.h>

namespace at::inline sconce::native::cuda {

inline __device__ unsigned long long policy(Keep keep) {
  unsigned long long bits;
  if (keep == Keep::Briefly) {
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(bits));
  } else {
    asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(bits));
  }
  return bits;
}

// Zeros unless `wanted`. Being one predicated instruction, it lets a run of loads issue together.
inline __device__ uint4 load_if(bool wanted, const void* from, Keep keep) {
  uint4 value{};
  asm volatile(
      "{.reg .pred p; setp.ne.b32 p, %5, 0;"
      " @p ld.global.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], %6;}"
      : "+r"(value.x), "+r"(value.y), "+r"(value.z), "+r"(value.w)
      : "l"(from), "r"(int{wanted}), "l"(policy(keep)));
  return value;
}

// For data that no thread reads again. It passes the L1 by, and has the L2 fetch the whole line.
inline __device__ uint4 load_once(const void* from) {
  uint4 value;
  asm volatile(
      "ld.global.L1::no_allocate.L2::cache_hint.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4], %5;"
      : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
      : "l"(from), "l"(policy(Keep::Briefly)));
  return value;
}

// Starts to bring a line into the L2, at the cost of no register.
inline __device__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

}  // namespace at::inline sconce::native::cuda
