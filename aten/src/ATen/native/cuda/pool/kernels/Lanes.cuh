#pragma once

#include <ATen/native/cuda/reduce/kernels/ReduceLoops.cuh>

namespace at::inline sconce::native::cuda {

/// The elements that one thread treats alike, which shares out the cost of their coordinates:
/// adjacent channels, which move as a vector, or else the same pixel of several planes, each of
/// whose accesses is coalesced across the warp. Planes lie `stride` apart, and `left` of them
/// exist.
template <int kLanes, bool kAdjacent>
struct ThreadLanes {
  static constexpr int kCount = kLanes;
  static constexpr int kChannels = kAdjacent ? kCount : 1;
  static constexpr int kImages = kAdjacent ? 1 : kCount;

  template <class T, class Index>
  static __device__ __forceinline__ void prefetch_from(const T* first, Index stride, Index left) {
#pragma unroll
    for (int j = 0; j < kImages; ++j) prefetch(settled(first) + (j < left ? j : 0) * stride);
  }

  template <class Value, class T, class Index>
  static __device__ __forceinline__ Vector<Value, kCount> load(const T* first, Index stride,
                                                               Index left) {
    Vector<Value, kCount> values;
    if constexpr (kAdjacent) {
      const Loaded<T, kCount> loaded = load_vector<kCount>(first);
#pragma unroll
      for (int j = 0; j < kCount; ++j) values[j] = math::cast<Value>(loaded[j]);
    } else {
#pragma unroll
      for (int j = 0; j < kCount; ++j)
        values[j] = math::cast<Value>(settled(first)[(j < left ? j : 0) * stride]);
    }
    return values;
  }

  template <class T, class Value, class Index>
  static __device__ __forceinline__ void store(T* first, Index stride, Index left,
                                               const Vector<Value, kCount>& values) {
    if constexpr (kAdjacent) {
      store_vector(first, cast_vector<T>(values));
    } else {
#pragma unroll
      for (int j = 0; j < kCount; ++j) {
        if (j < left) first[j * stride] = math::cast<T>(values[j]);
      }
    }
  }
};

}  // namespace at::inline sconce::native::cuda
