#pragma once

// One thread's share of a row or of some columns, for the reductions and the normalisations.

#include <ATen/native/cuda/common/kernels/CachePolicy.cuh>
#include <ATen/native/cuda/common/kernels/Vector.cuh>
#include <ATen/native/cuda/reduce/kernels/ReduceArgs.h>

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

template <class T>
__device__ __forceinline__ unsigned element_number(const T* address) {
  return static_cast<unsigned>(reinterpret_cast<uint64_t>(address)) / sizeof(T);
}

/// A row of any length and alignment: aligned vectors, and up to kWidth - 1 edges at either end.
template <int kWidth, class Index>
struct RowParts {
  Index head;
  Index vectors;
  Index edges;

  /// The row starts `misalignment` elements past a vector's start, modulo kWidth.
  __device__ __forceinline__ RowParts(unsigned misalignment, Index length)
      : head(misalignment % kWidth == 0 ? 0 : min(length, Index(-misalignment % kWidth))),
        vectors((length - head) >> (31 - __clz(kWidth))),
        edges(length - vectors * kWidth) {}

  __device__ __forceinline__ Index vector_position(Index i) const { return head + i * kWidth; }
  __device__ __forceinline__ Index edge_position(Index i) const {
    return i < head ? i : i + vectors * kWidth;
  }
};

/// Merges lift(element, position) over the part of a row that falls to one of `lanes` threads.
/// `stride` is 1 unless kWidth is.
template <class Reducer, Keep kKeep, int kWidth, class T, class Index, class Lift>
__device__ __forceinline__ typename Reducer::State reduce_row(const T* row, Index length,
                                                              int64_t stride, int lane, int lanes,
                                                              const Lift& lift) {
  constexpr int kLoads = loads_in_flight(sizeof(T) * kWidth);
  const RowParts<kWidth, Index> parts(element_number(row), length);
  const int64_t pitch = kWidth == 1 ? stride : 1;
  const int64_t step = lanes * kWidth * pitch;
  const T* next = row + parts.vector_position(lane) * pitch;
  // The first edge is loaded early, so that its latency hides behind that of the vectors.
  T edge{};
  if (lane < parts.edges) {
    edge = row[parts.edge_position(lane)];
  }
  auto state = Reducer::identity();
#pragma unroll 1
  for (Index i = lane; i < parts.vectors; i += kLoads * lanes) {
    const Index remaining = parts.vectors - i;
    const Index first = parts.vector_position(i);
    Loaded<T, kWidth> vectors[kLoads];
#pragma unroll
    for (int k = 0; k < kLoads; ++k, next += step) {
      if (k * lanes < remaining) {
        vectors[k] = load_keeping<kKeep, kWidth>(next);
      }
    }
#pragma unroll
    for (int k = 0; k < kLoads; ++k) {
      if (k * lanes < remaining) {
        state = Reducer::merge(state, math::merge_run<Reducer, kWidth>([&](int j) {
                                 return lift(vectors[k][j], first + k * lanes * kWidth + j);
                               }));
      }
    }
  }
#pragma unroll 1
  for (int i = lane; i < parts.edges; i += lanes) {
    const Index position = parts.edge_position(i);
    state = Reducer::merge(state, lift(i == lane ? edge : row[position], position));
  }
  return state;
}

/// Merges lift(element, row, column) into the states of kWidth neighbouring columns, over the rows
/// that fall to one of `lanes` threads.
template <class Reducer, Keep kKeep, int kWidth, class T, class Lift>
__device__ __forceinline__ void reduce_columns_into(typename Reducer::State (&states)[kWidth],
                                                    const T* top, math::Axis rows, int lane,
                                                    int lanes, const Lift& lift) {
  constexpr int kLoads = loads_in_flight(sizeof(T) * kWidth);
  const int64_t step = lanes * rows.stride;
  const T* next = top + lane * rows.stride;
  Loaded<T, kWidth> vectors[kLoads];
  int64_t row = lane;
  for (; row + (kLoads - 1) * lanes < rows.size; row += kLoads * lanes, next += kLoads * step) {
#pragma unroll
    for (int k = 0; k < kLoads; ++k) {
      vectors[k] = load_keeping<kKeep, kWidth>(next + k * step);
    }
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      states[j] = Reducer::merge(states[j], math::merge_tree<Reducer, kLoads>([&](int k) {
                                   return lift(vectors[k][j], row + k * lanes, j);
                                 }));
    }
  }
#pragma unroll
  for (int k = 0; k < kLoads - 1; ++k) {
    if (row + k * lanes < rows.size) {
      vectors[k] = load_keeping<kKeep, kWidth>(next + k * step);
    }
  }
#pragma unroll
  for (int k = 0; k < kLoads - 1; ++k) {
    if (row + k * lanes < rows.size) {
#pragma unroll
      for (int j = 0; j < kWidth; ++j) {
        states[j] = Reducer::merge(states[j], lift(vectors[k][j], row + k * lanes, j));
      }
    }
  }
}

}  // namespace at::inline sconce::native::cuda
