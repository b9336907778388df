#pragma once

#include <c10/util/ReducedFloat.h>

namespace at::inline sconce::native::cuda {

/// N consecutive elements that move as one access of up to 16 bytes, or as several of 16.
template <class T, int N>
struct alignas((sizeof(T) * N | 16) & -(sizeof(T) * N | 16)) Vector {
  T lanes[N];

  __device__ __forceinline__ T& operator[](int lane) { return lanes[lane]; }
  __device__ __forceinline__ const T& operator[](int lane) const { return lanes[lane]; }
};

// Moving whole words keeps the compiler from splitting an access of small structs such as Half.
template <int kBytes>
struct Words {
  using Type = Vector<uint32_t, kBytes / 4>;
};
template <>
struct Words<2> {
  using Type = uint16_t;
};
template <>
struct Words<1> {
  using Type = uint8_t;
};

/// `source` must be aligned as Vector<T, N> is.
template <int N, class T>
__device__ __forceinline__ Vector<T, N> load_vector(const T* source) {
  using Raw = typename Words<sizeof(T) * N>::Type;
  return c10::detail::reinterpret_bits<Vector<T, N>>(*reinterpret_cast<const Raw*>(source));
}

template <int N, class T>
__device__ __forceinline__ void store_vector(T* destination, const Vector<T, N>& vector) {
  using Raw = typename Words<sizeof(T) * N>::Type;
  *reinterpret_cast<Raw*>(destination) = c10::detail::reinterpret_bits<Raw>(vector);
}

/// Loads 16 bytes from any element's address, by way of the two aligned 16-byte words that hold
/// them. Each word it reads has a wanted byte in it, so none lies in an unmapped page.
template <int N, class T>
__device__ __forceinline__ Vector<T, N> load_unaligned_vector(const T* source) {
  static_assert(sizeof(T) * N == 16);
  const auto skip = static_cast<uint32_t>(reinterpret_cast<uint64_t>(source) % 16);
  const auto* aligned =
      reinterpret_cast<const uint32_t*>(reinterpret_cast<const char*>(source) - skip);
  const Vector<uint32_t, 4> low = load_vector<4>(aligned);
  const Vector<uint32_t, 4> high = load_vector<4>(aligned + (skip != 0 ? 4 : 0));
  uint32_t words[8] = {low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
  // Selects, not indexing: a run-time index would put the words in local memory.
#pragma unroll
  for (int i = 0; i < 6; ++i) words[i] = (skip & 8) != 0 ? words[i + 2] : words[i];
#pragma unroll
  for (int i = 0; i < 5; ++i) words[i] = (skip & 4) != 0 ? words[i + 1] : words[i];
  Vector<uint32_t, 4> result;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    result[i] = sizeof(T) < 4 ? __funnelshift_r(words[i], words[i + 1], skip * 8) : words[i];
  }
  return c10::detail::reinterpret_bits<Vector<T, N>>(result);
}

}  // namespace at::inline sconce::native::cuda
