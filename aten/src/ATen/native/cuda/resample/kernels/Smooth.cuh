#pragma once

#include <ATen/native/cuda/pool/kernels/Lanes.cuh>
#include <ATen/native/cuda/resample/kernels/ResampleArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// One axis of an antialiased resampling. A thread's lanes share the cost of each weight.
template <class Filter, class From, class To, class Lanes, class Index>
__global__ void smooth(const c10::cuda::LaunchContext context, const SmoothArgs args) {
  using Real = math::coordinate_t<From>;
  using Window = math::SmoothWindow<Filter, Real, Index>;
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
  const Window window(shape.axis, position);
  Vector<Real, Lanes::kCount> sums = {};
  Real total = 0;
#pragma unroll 4
  for (Index pixel = window.first; pixel < window.end; ++pixel) {
    const auto values = Lanes::template load<Real>(line + pixel * inner, input_size, left);
    const Real weight = window.weight(pixel);
    total += weight;
#pragma unroll
    for (int j = 0; j < Lanes::kCount; ++j) sums[j] += weight * values[j];
  }
  const Real normalizer = Window::normalizer(total);
#pragma unroll
  for (Real& sum : sums.lanes) sum *= normalizer;
  const Index output_size = Index(shape.axis.output) * inner;
  Lanes::store(static_cast<To*>(args.output) + (outer * output_size + position * inner + element),
               output_size, left, sums);
}

}  // namespace at::inline sconce::native::cuda
