#pragma once

// Where a kernel's elements come from, and where its results go.

#include <ATen/native/cuda/common/kernels/CachePolicy.cuh>
#include <ATen/native/cuda/common/kernels/Vector.cuh>

namespace at::inline sconce::native::cuda {

template <class To, class From, int kWidth>
__device__ __forceinline__ Vector<To, kWidth> cast_vector(const Vector<From, kWidth>& from) {
  Vector<To, kWidth> to;
#if __CUDA_ARCH__ >= 800
  if constexpr (math::is_reduced<To> && math::is_same<From, float> && kWidth > 1) {
    Vector<uint32_t, kWidth / 2> pairs;  // One instruction rounds and packs two.
#pragma unroll
    for (int j = 0; j < kWidth / 2; ++j) {
      if constexpr (math::is_same<To, Half>) {
        asm("cvt.rn.f16x2.f32 %0, %1, %2;"
            : "=r"(pairs[j])
            : "f"(from[2 * j + 1]), "f"(from[2 * j]));
      } else {
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;"
            : "=r"(pairs[j])
            : "f"(from[2 * j + 1]), "f"(from[2 * j]));
      }
    }
    return c10::detail::reinterpret_bits<Vector<To, kWidth>>(pairs);
  }
#endif
#pragma unroll
  for (int j = 0; j < kWidth; ++j) {
    to[j] = math::cast<To>(from[j]);
  }
  return to;
}

/// A reduction writes little, so keeping its input briefly spares it the eviction of dirty lines.
template <Keep kKeep, int kWidth, class T>
__device__ __forceinline__ Loaded<T, kWidth> load_keeping(const T* source) {
#if __CUDA_ARCH__ >= 800
  if constexpr (kKeep != Keep::Normally && sizeof(T) * kWidth == 16) {
    Loaded<T, kWidth> loaded;
    Vector<uint32_t, 4>& words = loaded.words;
    asm volatile("ld.global.L2::cache_hint.v4.b32 {%0, %1, %2, %3}, [%4], %5;"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "l"(source), "l"(policy(kKeep)));
    return loaded;
  }
#endif
  return load_vector<kWidth>(source);
}

/// Elements of type T in memory. A Stage in T's place computes them, or goes on from them.
/// Each access has two steps, so that a thread can issue all its loads before it waits for one.
template <class T>
struct End {
  using Element = T;
  struct Nothing {};
  static constexpr int kLoadedBytes = sizeof(T);  ///< For each element that has been begun.

  template <class... StageArgs>
  static __device__ __forceinline__ const T* at(const void* address, const StageArgs&...) {
    return static_cast<const T*>(address);
  }
  static __device__ __forceinline__ T* at(void* address) { return static_cast<T*>(address); }

  /// Counted from one that starts a vector.
  static __device__ __forceinline__ unsigned number(const T* source) {
    return static_cast<unsigned>(reinterpret_cast<uint64_t>(source)) / sizeof(T);
  }

  template <int kWidth, Keep kKeep = Keep::Normally>
  static __device__ __forceinline__ Loaded<T, kWidth> begin_read(const T* source) {
    return load_keeping<kKeep, kWidth>(source);
  }
  /// To be called once for each element.
  template <int kWidth>
  static __device__ __forceinline__ const Loaded<T, kWidth>& end_read(
      const T* /*source*/, const Loaded<T, kWidth>& pending, bool /*was_begun*/ = true) {
    return pending;
  }

  template <int kWidth>
  static __device__ __forceinline__ Nothing begin_write(T* /*target*/) {
    return {};
  }
  template <class Value, int kWidth>
  static __device__ __forceinline__ void end_write(T* target, Nothing /*pending*/,
                                                   const Vector<Value, kWidth>& values) {
    store_vector(target, cast_vector<T>(values));
  }
};

/// Both steps, for one element.
template <class In, class Pointer>
__device__ __forceinline__ auto read_one(Pointer source) {
  return End<In>::template end_read<1>(source, End<In>::template begin_read<1>(source))[0];
}

template <class Out, class Pointer, class Value, int kWidth>
__device__ __forceinline__ void write_vector(Pointer target, const Vector<Value, kWidth>& values) {
  End<Out>::end_write(target, End<Out>::template begin_write<kWidth>(target), values);
}

}  // namespace at::inline sconce::native::cuda
