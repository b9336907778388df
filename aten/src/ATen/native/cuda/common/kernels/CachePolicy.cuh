#pragma once

namespace at::inline sconce::native::cuda {

// How long the L2 should hold what a load brings in. Data that is read once is best kept briefly:
// it then displaces neither what the next kernel needs nor dirty lines, which cost a write to
// evict.
enum class Keep { Normally, Briefly };

inline __device__ unsigned long long policy(Keep keep) {
  unsigned long long bits;
  if (keep == Keep::Briefly) {
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(bits));
  } else {
    asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(bits));
  }
  return bits;
}

}  // namespace at::inline sconce::native::cuda
