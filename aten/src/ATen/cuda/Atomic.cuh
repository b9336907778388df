#pragma once

// Atomic arithmetic for every dtype. NVRTC reads this file too.

#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>

namespace at::detail::inline sconce {

template <int kBytes>
struct AtomicWord {
  using Type = unsigned short;  // the narrowest that the hardware swaps
};
template <>
struct AtomicWord<4> {
  using Type = unsigned;
};
template <>
struct AtomicWord<8> {
  using Type = unsigned long long;
};

/// Replaces *address with update(*address), and returns the old value.
template <class T, class Update>
__device__ T atomic_update(T* address, Update update) {
  using Word = typename AtomicWord<sizeof(T)>::Type;
  const auto skew = static_cast<int>(reinterpret_cast<uint64_t>(address) % sizeof(Word));
  Word* const word = reinterpret_cast<Word*>(reinterpret_cast<char*>(address) - skew);
  const Word mask = sizeof(T) == 1 ? 0xff << 8 * skew : ~Word{0};
  Word seen = *word;
  while (true) {
    const Word old_bits = (seen & mask) >> 8 * skew;
    T before;
    memcpy(&before, &old_bits, sizeof(T));
    const T after = static_cast<T>(update(before));
    Word new_bits = 0;
    memcpy(&new_bits, &after, sizeof(T));
    const Word expected = seen;
    seen = atomicCAS(word, expected, static_cast<Word>((seen & ~mask) | new_bits << 8 * skew));
    if (seen == expected) return before;
  }
}

/// Keeps a parameter out of deduction, so that `gpuAtomicAdd(pointer, 1)` converts the number.
template <class T>
struct Exactly {
  using Type = T;
};

}  // namespace at::detail::inline sconce

// Each of these returns the value that it replaced.

template <class T>
__device__ T gpuAtomicAdd(T* address, typename at::detail::Exactly<T>::Type value) {
  return at::detail::atomic_update(address, [value](T old) { return old + value; });
}

__device__ inline float gpuAtomicAdd(float* address, float value) {
  return atomicAdd(address, value);
}

__device__ inline double gpuAtomicAdd(double* address, double value) {
  return atomicAdd(address, value);
}

__device__ inline int32_t gpuAtomicAdd(int32_t* address, int32_t value) {
  return atomicAdd(address, value);
}

__device__ inline int64_t gpuAtomicAdd(int64_t* address, int64_t value) {
  using Word = unsigned long long;
  return static_cast<int64_t>(
      atomicAdd(reinterpret_cast<Word*>(address), static_cast<Word>(value)));
}

__device__ inline c10::Half gpuAtomicAdd(c10::Half* address, c10::Half value) {
  asm volatile("atom.add.noftz.f16 %0, [%1], %0;" : "+h"(value.x) : "l"(address) : "memory");
  return value;
}

__device__ inline c10::BFloat16 gpuAtomicAdd(c10::BFloat16* address, c10::BFloat16 value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("atom.add.noftz.bf16 %0, [%1], %0;" : "+h"(value.x) : "l"(address) : "memory");
  return value;
#else
  return gpuAtomicAdd<c10::BFloat16>(address, value);
#endif
}

template <class T>
__device__ void gpuAtomicAddNoReturn(T* address, typename at::detail::Exactly<T>::Type value) {
  gpuAtomicAdd(address, value);
}

template <class T>
__device__ T gpuAtomicMul(T* address, typename at::detail::Exactly<T>::Type value) {
  return at::detail::atomic_update(address, [value](T old) { return old * value; });
}

/// NaN wins, as in at::maximum.
template <class T>
__device__ T gpuAtomicMax(T* address, typename at::detail::Exactly<T>::Type value) {
  return at::detail::atomic_update(
      address, [value](T old) { return value > old || value != value ? value : old; });
}

template <class T>
__device__ T gpuAtomicMin(T* address, typename at::detail::Exactly<T>::Type value) {
  return at::detail::atomic_update(
      address, [value](T old) { return value < old || value != value ? value : old; });
}

// The dtypes that CUDA's own atomicAdd lacks.
#define SCONCE_ATOMIC_ADD(T) \
  __device__ inline T atomicAdd(T* address, T value) { return gpuAtomicAdd(address, value); }
SCONCE_ATOMIC_ADD(c10::Half)
SCONCE_ATOMIC_ADD(c10::BFloat16)
SCONCE_ATOMIC_ADD(bool)
SCONCE_ATOMIC_ADD(uint8_t)
SCONCE_ATOMIC_ADD(int8_t)
SCONCE_ATOMIC_ADD(int16_t)
SCONCE_ATOMIC_ADD(int64_t)
#undef SCONCE_ATOMIC_ADD
