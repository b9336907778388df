#pragma once

#include <ATen/native/cuda/reduce/kernels/ReduceLoops.cuh>
#include <ATen/native/cuda/resample/kernels/ResampleArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// A thread's kWidth elements of every output row, and their taps in an input row.
template <class Filter, class T, int kWidth, StripKind kKind, class Index>
class Strip {
 public:
  using Real = math::coordinate_t<T>;

  __device__ __forceinline__ Strip(const ResampleArgs& args, Index number)
      : first_(kKind == StripKind::Spread ? number : number * kWidth),
        step_(kKind == StripKind::Spread ? Index(args.by_strips.divisor) : 1),
        row_size_(Index(args.shape.width.output) * Index(args.shape.channels)) {
#pragma unroll
    for (int j = 0; j < kPixels; ++j) {
      Index x = math::min(first_ + j * step_, row_size_ - 1);
      const Index channel = args.by_channels.peel(x);
      const auto taps = Filter::template taps<Real>(args.shape.width, x);
#pragma unroll
      for (int k = 0; k < Filter::kTaps; ++k) {
        offsets_[j][k] = taps.pixel(args.shape.width, k) * Index(args.shape.channels) + channel;
        weights_[j][k] = taps.weights[k];
      }
    }
  }

  __device__ __forceinline__ Index row_size() const { return row_size_; }

  __device__ __forceinline__ auto load(const T* row, int tap) const {
    if constexpr (kKind == StripKind::Channels) {
      return Loaded<T, kWidth>(load_vector<kWidth>(row + offsets_[0][tap]));
    } else {
      Vector<T, kWidth> values;
#pragma unroll
      for (int j = 0; j < kWidth; ++j) values[j] = row[offsets_[j][tap]];
      return values;
    }
  }

  __device__ __forceinline__ void prefetch_from(const T* row) const {
    prefetch(row + offsets_[0][0]);
  }

  /// Adds `weight` times the strip's interpolation of `row`.
  __device__ __forceinline__ void add(const T* row, Real weight, Vector<Real, kWidth>& sums) const {
#pragma unroll
    for (int k = 0; k < Filter::kTaps; ++k) {
      const auto values = load(row, k);
#pragma unroll
      for (int j = 0; j < kWidth; ++j)
        sums[j] += weight * weights_[j % kPixels][k] * math::cast<Real>(values[j]);
    }
  }

  __device__ __forceinline__ void store(T* row, const Vector<T, kWidth>& values) const {
    if constexpr (kKind == StripKind::Spread) {
#pragma unroll
      for (int j = 0; j < kWidth; ++j) {
        if (first_ + j * step_ < row_size_) row[first_ + j * step_] = values[j];
      }
    } else {
      store_vector(row + first_, values);
    }
  }

 private:
  static constexpr int kPixels = kKind == StripKind::Channels ? 1 : kWidth;

  Index first_;
  Index step_;
  Index row_size_;
  Index offsets_[kPixels][Filter::kTaps];
  Real weights_[kPixels][Filter::kTaps];
};

/// A thread takes its strip down a band of output rows. It keeps the input rows that it has
/// interpolated across, so that each is loaded once however many output rows it feeds.
template <class Filter, int kRank, class T, int kWidth, StripKind kKind, class Index>
__global__ void resample(const c10::cuda::LaunchContext context, const ResampleArgs args) {
  using Real = math::coordinate_t<T>;
  using Down = math::choose_t<kRank >= 2, Filter, math::IdentityFilter>;
  using Deep = math::choose_t<kRank == 3, Filter, math::IdentityFilter>;
  context.begin();
  const math::ResampleShape& shape = args.shape;
  Index image = Index(blockIdx.x) * Index(blockDim.x) + Index(threadIdx.x);
  const Index number = args.by_strips.peel(image);
  const Index top = args.by_bands.peel(image) * Index(args.band_rows);
  const Index z = args.by_depth.peel(image);
  if (image >= Index(shape.images)) return;

  const Strip<Filter, T, kWidth, kKind, Index> strip(args, number);
  const auto layers = Deep::template taps<Real>(shape.depth, z);
  const auto input_row = [&](int layer_tap, Index y) {
    const Index layer = image * Index(shape.depth.input) + layers.pixel(shape.depth, layer_tap);
    return settled(static_cast<const T*>(args.input) +
                   (layer * Index(shape.height.input) + y) *
                       (Index(shape.width.input) * Index(shape.channels)));
  };
  const Index height = shape.height.output;
  const Index bottom = math::min(top + Index(args.band_rows), height);
  T* output = static_cast<T*>(args.output) +
              ((image * Index(shape.depth.output) + z) * height + top) * strip.row_size();

  // The loop below would wait for memory at each input row.
  if (Filter::kTaps > 1 && shape.height.scale <= Down::kTaps) {
    const Index last =
        Down::template taps<Real>(shape.height, bottom - 1).pixel(shape.height, Down::kTaps - 1);
    for (Index y = Down::template taps<Real>(shape.height, top).pixel(shape.height, 0); y <= last;
         ++y) {
#pragma unroll
      for (int k = 0; k < Deep::kTaps; ++k) strip.prefetch_from(input_row(k, y));
    }
  }

  if constexpr (Filter::kTaps == 1) {
    Loaded<T, kWidth> held;
    for (Index y = top, held_row = -1; y < bottom; ++y, output += strip.row_size()) {
      const Index row = Down::template taps<Real>(shape.height, y).first;
      if (row != held_row) held = strip.load(input_row(0, row), 0);
      held_row = row;
      strip.store(output, held);
    }
  } else {
    constexpr int kHeld = Down::kTaps;
    Vector<Real, kWidth> held[kHeld] = {};
    Index held_first = -2 * kHeld;  // Above any row's taps.
    for (Index y = top; y < bottom; ++y, output += strip.row_size()) {
      const auto rows = Down::template taps<Real>(shape.height, y);
      const auto missing = static_cast<int>(math::min(rows.first - held_first, Index{kHeld}));
      held_first = rows.first;
#pragma unroll 1
      for (int tap = kHeld - missing; tap < kHeld; ++tap) {
#pragma unroll
        for (int k = 1; k < kHeld; ++k) held[k - 1] = held[k];
        held[kHeld - 1] = {};
#pragma unroll
        for (int k = 0; k < Deep::kTaps; ++k)
          strip.add(input_row(k, rows.pixel(shape.height, tap)), layers.weights[k],
                    held[kHeld - 1]);
      }
      Vector<Real, kWidth> sums = {};
#pragma unroll
      for (int k = 0; k < kHeld; ++k) {
#pragma unroll
        for (int j = 0; j < kWidth; ++j) sums[j] += rows.weights[k] * held[k][j];
      }
      strip.store(output, cast_vector<T>(sums));
    }
  }
}

}  // namespace at::inline sconce::native::cuda
