#pragma once

// Antialiased resampling, one axis after the other. A thread's lanes share the cost of each weight.

#include <ATen/native/cuda/pool/kernels/Lanes.cuh>
#include <ATen/native/cuda/resample/kernels/ResampleArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// The value at `position` of an axis whose pixels `load` gives.
template <class Filter, class Real, int kCount, class Index, class Load>
__device__ __forceinline__ Vector<Real, kCount> smoothed(const math::ResampleAxis& axis,
                                                         Index position, Load load) {
  using Window = math::SmoothWindow<Filter, Real, Index>;
  const Window window(axis, position);
  Vector<Real, kCount> sums = {};
  Real total = 0;
  constexpr int kAtOnce = 4;
#pragma unroll 1
  for (Index first = window.first; first < window.end; first += kAtOnce) {
    decltype(load(first)) values[kAtOnce];
#pragma unroll
    for (int k = 0; k < kAtOnce; ++k) {
      if (k < window.end - first) values[k] = load(first + k);
    }
#pragma unroll
    for (int k = 0; k < kAtOnce; ++k) {
      if (k >= window.end - first) break;
      const Real weight = window.weight(first + k);
      total += weight;
#pragma unroll
      for (int j = 0; j < kCount; ++j) sums[j] += weight * values[k][j];
    }
  }
  const Real normalizer = Window::normalizer(total);
#pragma unroll
  for (Real& sum : sums.lanes) sum *= normalizer;
  return sums;
}

template <class Filter, class From, class To, class Lanes, class Index>
__global__ void smooth(const c10::cuda::LaunchContext context, const SmoothArgs args) {
  using Real = math::coordinate_t<From>;
  context.begin();
  const SmoothShape& shape = args.shape;
  Index rest = Index(blockIdx.x) * Index(blockDim.x) + Index(threadIdx.x);
  const Index element = args.by_inner_groups.peel(rest) * Lanes::kChannels;
  const Index position = args.by_output.peel(rest);
  const Index outer = rest * Lanes::kImages;
  const Index left = Index(shape.outer) - outer;
  if (left <= 0) return;

  const Index inner = shape.inner;
  const Index input_size = Index(shape.axis.input) * inner;
  const From* const line = static_cast<const From*>(args.input) + (outer * input_size + element);
  const auto load = [&](Index pixel) {
    return Lanes::template load<Real>(line + pixel * inner, input_size, left);
  };
  const Index output_size = Index(shape.axis.output) * inner;
  Lanes::store(static_cast<To*>(args.output) + (outer * output_size + position * inner + element),
               output_size, left,
               smoothed<Filter, Real, Lanes::kCount>(shape.axis, position, load));
}

/// Both axes. A block makes one output row, which is as wide as the input's in shared memory.
template <class Filter, class T, int kWidth>
__global__ void smooth_rows(const c10::cuda::LaunchContext context, const SmoothRowsArgs args) {
  using Real = math::coordinate_t<T>;
  extern __shared__ __align__(16) char dynamic_shared[];
  Real* const row = reinterpret_cast<Real*>(dynamic_shared);
  context.begin();
  const math::ResampleShape& shape = args.shape;
  const int channels = static_cast<int>(shape.channels);
  const int input_row = static_cast<int>(shape.width.input) * channels;
  const int output_row = static_cast<int>(shape.width.output) * channels;
  int image = blockIdx.x;
  const int y = args.by_height.peel(image);
  const T* const input = static_cast<const T*>(args.input) + image * shape.height.input * input_row;
  for (int i = threadIdx.x * kWidth; i < input_row; i += blockDim.x * kWidth) {
    store_vector(row + i, smoothed<Filter, Real, kWidth>(shape.height, y, [&](int pixel) {
                   return load_keeping<Keep::Briefly, kWidth>(settled(input + i) +
                                                              int64_t{pixel} * input_row);
                 }));
  }
  __syncthreads();
  T* const output = static_cast<T*>(args.output) + int64_t{blockIdx.x} * output_row;
  for (int i = threadIdx.x; i < output_row; i += blockDim.x) {
    int x = i;
    const Real* const line = row + args.by_channels.peel(x);
    output[i] = math::cast<T>(smoothed<Filter, Real, 1>(
        shape.width, x, [&](int pixel) { return Vector<Real, 1>{line[pixel * channels]}; })[0]);
  }
}

}  // namespace at::inline sconce::native::cuda
