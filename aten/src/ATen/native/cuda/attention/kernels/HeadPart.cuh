#pragma once

#include <ATen/math/CacheAppend.h>
#include <ATen/native/cuda/common/kernels/Vector.cuh>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

// A lane's share of a head: one vector of its left half, and the same of its right.
template <class T, int kWidth>
struct HeadPart {
  float sides[2][kWidth];

  __device__ HeadPart(const T* left, int half) {
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      const Loaded<T, kWidth> loaded = load_vector<kWidth>(left + side * half);
#pragma unroll
      for (int i = 0; i < kWidth; ++i) sides[side][i] = loaded[i];
    }
  }

  __device__ float squares() const {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kWidth; ++i) sum += sides[0][i] * sides[0][i] + sides[1][i] * sides[1][i];
    return sum;
  }

  __device__ void scale(float factor, const HeadPart& weights) {
#pragma unroll
    for (int i = 0; i < 2 * kWidth; ++i) {
      float& x = sides[i % 2][i / 2];
      x = x * factor * weights.sides[i % 2][i / 2];
    }
  }

  __device__ void rotate(const HeadPart& cos, const HeadPart& sin) {
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      const float left = sides[0][i];
      const float right = sides[1][i];
      sides[0][i] = left * cos.sides[0][i] - right * sin.sides[0][i];
      sides[1][i] = right * cos.sides[1][i] + left * sin.sides[1][i];
    }
  }

  __device__ void store(T* left, int half) const {
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      Vector<T, kWidth> vector;
#pragma unroll
      for (int i = 0; i < kWidth; ++i) vector[i] = math::cast<T>(sides[side][i]);
      store_vector(left + side * half, vector);
    }
  }
};

// Fails the launch unless the caches have this place.
inline __device__ bool check_place(TORCH_DSA_KERNEL_ARGS, const math::CacheAppend& append,
                                   int64_t slot, int64_t position) {
  return SCONCE_KERNEL_CHECK(
      slot >= 0 && slot < append.slots.limit && position >= 0 && position < append.positions.limit,
      slot, position);
}

}  // namespace at::inline sconce::native::cuda
