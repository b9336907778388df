#pragma once

#include <ATen/native/cuda/common/kernels/Vector.cuh>
#include <ATen/native/cuda/resample/kernels/ResampleArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// A team of blockDim.x threads makes a share of one point's channels, kWidth adjacent ones at a
/// time. Neighbouring teams have neighbouring points, which coalesces the stores.
template <class Filter, int kRank, class T, int kWidth, class Index>
__global__ void sample_grid(const c10::cuda::LaunchContext context, const GridSampleArgs args) {
  using Real = math::coordinate_t<T>;
  constexpr int kTaps = math::kGridTaps<Filter, kRank>;
  context.begin();
  const math::GridShape& shape = args.shape;
  Index image = Index(blockIdx.x) * Index(blockDim.y) + Index(threadIdx.y);
  const Index point = args.by_points.peel(image);
  const Index first = args.by_shares.peel(image) * Index(args.share);
  if (image >= Index(shape.images.size)) return;

  const Index points = shape.points;
  const T* const grid = static_cast<const T*>(args.grid) + (image * points + point) * kRank;
  Real coordinates[kRank];
#pragma unroll
  for (int dim = 0; dim < kRank; ++dim) coordinates[dim] = math::cast<Real>(grid[dim]);
  math::GridTap<Real, Index> taps[kTaps];
  math::grid_taps<Filter, kRank>(shape, coordinates, taps);

  const Index channels = shape.channels.size;
  const T* const input =
      settled(static_cast<const T*>(args.input) + image * Index(shape.images.stride));
  T* const output = settled(static_cast<T*>(args.output) + (image * channels * points + point));
  const Index end = math::min(first + Index(args.share), channels);
  const Index step = Index(blockDim.x) * kWidth;
  // All the loads of a turn are issued before its first store, which might alias them.
  constexpr int kAtOnce = kTaps * kWidth <= 4 ? 4 : kTaps * kWidth <= 8 ? 2 : 1;
  for (Index channel = first + Index(threadIdx.x) * kWidth; channel < end;
       channel += kAtOnce * step) {
    Loaded<T, kWidth> loaded[kAtOnce][kTaps];
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      const Index own = channel + i * step < end ? channel + i * step : channel;
      const T* const plane = settled(input + own * Index(shape.channels.stride));
#pragma unroll
      for (int k = 0; k < kTaps; ++k) loaded[i][k] = load_vector<kWidth>(plane + taps[k].offset);
    }
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
#pragma unroll
      for (int j = 0; j < kWidth; ++j) {
        Real sum = 0;
#pragma unroll
        for (int k = 0; k < kTaps; ++k)
          sum = taps[k].inside ? sum + taps[k].weight * loaded[i][k][j] : sum;
        if (channel + i * step < end)
          output[(channel + i * step + j) * points] = math::cast<T>(sum);
      }
    }
  }
}

}  // namespace at::inline sconce::native::cuda
