#pragma once

#include <ATen/math/Cast.h>
#include <ATen/native/cuda/common/kernels/VectorBytes.h>

namespace at::inline sconce::native::cuda {

/// N consecutive elements that move as one access of up to 16 bytes, or as several of 16.
template <class T, int N>
struct alignas((sizeof(T) * N | kVectorBytes) & -(sizeof(T) * N | kVectorBytes)) Vector {
  T lanes[N];

  __device__ __forceinline__ T& operator[](int lane) { return lanes[lane]; }
  __device__ __forceinline__ const T& operator[](int lane) const { return lanes[lane]; }
};

// Moving whole words keeps the compiler from splitting an access of small structs such as Half.
// Wider elements do without, since the conversions take a seventh of a kernel's compile time.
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

/// A pointer to global memory that is worked out now. The compiler would otherwise add its parts
/// again, in 64 bits, to the offset of each access.
template <class T>
__device__ __forceinline__ T* settled(T* pointer) {
  asm("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

/// `source` must be aligned as Vector<T, N> is.
template <int N, class T>
__device__ __forceinline__ Vector<T, N> load_vector(const T* source) {
  if constexpr (sizeof(T) >= 4) {
    return *reinterpret_cast<const Vector<T, N>*>(source);
  } else {
    using Raw = typename Words<sizeof(T) * N>::Type;
    return c10::detail::reinterpret_bits<Vector<T, N>>(*reinterpret_cast<const Raw*>(source));
  }
}

template <int N, class T>
__device__ __forceinline__ void store_vector(T* destination, const Vector<T, N>& vector) {
  if constexpr (sizeof(T) >= 4) {
    *reinterpret_cast<Vector<T, N>*>(destination) = vector;
  } else {
    using Raw = typename Words<sizeof(T) * N>::Type;
    *reinterpret_cast<Raw*>(destination) = c10::detail::reinterpret_bits<Raw>(vector);
  }
}

/// Elements that stay as the words they were loaded in until each is used. Through a branch or a
/// loop, the compiler would give every 16-bit lane of a Vector a register and two instructions.
template <class T, int kWidth>
struct Loaded {
  typename Words<sizeof(T) * kWidth>::Type words;

  Loaded() = default;
  __device__ __forceinline__ Loaded(const Vector<T, kWidth>& vector)
      : words(c10::detail::reinterpret_bits<decltype(words)>(vector)) {}

  __device__ __forceinline__ operator Vector<T, kWidth>() const {
    return c10::detail::reinterpret_bits<Vector<T, kWidth>>(words);
  }

  __device__ __forceinline__ math::opmath_t<T> operator[](int j) const {
    if constexpr (math::is_same<T, BFloat16> && kWidth > 1) {
      return __uint_as_float(j % 2 == 0 ? words[j / 2] << 16 : words[j / 2] & 0xffff0000U);
    } else {
      return c10::detail::reinterpret_bits<Vector<T, kWidth>>(words)[j];
    }
  }
};

/// Sixteen bytes that start `skip` bytes into two aligned words. Loading and shifting are separate
/// steps, so that a thread can issue all its loads before it waits for one.
template <class T>
struct Straddling {
  static constexpr int kLanes = 16 / sizeof(T);

  Loaded<T, kLanes> low;
  Loaded<T, kLanes> high;
  uint32_t skip;

  Straddling() = default;
  __device__ __forceinline__ Straddling(const Vector<T, kLanes>& whole)
      : low(whole), high(), skip(0) {}

  /// Loads from any element's address. Each word that it reads holds one of the first `wanted`
  /// elements, so none lies in an unmapped page.
  __device__ __forceinline__ explicit Straddling(const T* source, int wanted = kLanes)
      : skip(static_cast<uint32_t>(reinterpret_cast<uint64_t>(source) % 16)) {
    const auto* aligned = reinterpret_cast<const T*>(reinterpret_cast<const char*>(source) - skip);
    low = load_vector<kLanes>(aligned);
    high = load_vector<kLanes>(aligned + (skip + wanted * uint32_t{sizeof(T)} > 16 ? kLanes : 0));
  }

  __device__ __forceinline__ operator Vector<T, kLanes>() const {
    using Raw = Vector<uint32_t, 4>;
    const Raw& a = low.words;
    const Raw& b = high.words;
    uint32_t words[8] = {a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3]};
    // Selects, not indexing: a run-time index would put the words in local memory.
#pragma unroll
    for (int i = 0; i < 6; ++i) words[i] = (skip & 8) != 0 ? words[i + 2] : words[i];
#pragma unroll
    for (int i = 0; i < 5; ++i) words[i] = (skip & 4) != 0 ? words[i + 1] : words[i];
    Raw result;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      result[i] = sizeof(T) < 4 ? __funnelshift_r(words[i], words[i + 1], skip * 8) : words[i];
    }
    return c10::detail::reinterpret_bits<Vector<T, kLanes>>(result);
  }
};

}  // namespace at::inline sconce::native::cuda
