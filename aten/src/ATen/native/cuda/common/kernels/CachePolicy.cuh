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

// Starts to bring a line into the L2, at the cost of no register.
inline __device__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

}  // namespace at::inline sconce::native::cuda
