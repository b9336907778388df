#pragma once

#include <ATen/native/cuda/kernels/ReduceArgs.h>
#include <ATen/native/cuda/kernels/ReduceLoops.cuh>
#include <c10/cuda/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// A thread makes kWidth channels of one pixel. A block covers blockDim.y rows, so that windows
/// that overlap in either direction meet in L1. A kSide above 0 is the side of the window, all of
/// whose loads are then issued at once.
template <class Pool, class T, int kWidth, int kSide, class Index>
__global__ void pool(const c10::cuda::LaunchContext context, const PoolArgs args) {
  using Reducer = typename Pool::Reducer;
  using Value = typename Reducer::Value;
  context.begin();
  const math::PoolShape& shape = args.shape;
  Index image = Index(blockIdx.x) * Index(blockDim.x) + Index(threadIdx.x);
  const Index channel = args.by_channel_vectors.peel(image) * kWidth;
  const Index x = args.by_width.peel(image);
  const Index y = args.by_row_groups.peel(image) * Index(blockDim.y) + Index(threadIdx.y);
  if (image >= Index(shape.images) || y >= Index(shape.height.output)) return;

  const Index height = shape.height.input;
  const Index width = shape.width.input;
  const Index channels = shape.channels;
  const math::Window<Index> rows = Pool::window(shape.height, y);
  const math::Window<Index> columns = Pool::window(shape.width, x);
  const auto load = [&](Index row, Index column) {
    const Index offset = ((image * height + row) * width + column) * channels + channel;
    return load_once<kWidth>(static_cast<const T*>(args.input) + offset);
  };

  Value states[kWidth];
#pragma unroll
  for (Value& state : states) state = Reducer::identity();
  const auto merge = [&](const Vector<T, kWidth>& vector) {
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      states[j] = Reducer::merge(states[j], math::cast<Value>(vector[j]));
    }
  };

  if constexpr (kSide > 0) {
    const auto for_each_tap = [&](const auto& body) {
#pragma unroll
      for (int tap = 0; tap < kSide * kSide; ++tap) {
        const Index row = rows.first + tap / kSide * rows.step;
        const Index column = columns.first + tap % kSide * columns.step;
        if (row >= 0 && row < height && column >= 0 && column < width) body(tap, row, column);
      }
    };
    Vector<T, kWidth> taps[kSide * kSide];
    for_each_tap([&](int tap, Index row, Index column) { taps[tap] = load(row, column); });
    for_each_tap([&](int tap, Index /*row*/, Index /*column*/) { merge(taps[tap]); });
  } else {
    const math::Window<Index> down = rows.clipped(height);
    const math::Window<Index> across = columns.clipped(width);
    for (Index row = down.first; row < down.end; row += down.step) {
#pragma unroll 4
      for (Index column = across.first; column < across.end; column += across.step) {
        merge(load(row, column));
      }
    }
  }

  const Value divisor = Pool::divisor(shape, rows, columns);
  Vector<Value, kWidth> results;
#pragma unroll
  for (int j = 0; j < kWidth; ++j) results[j] = Pool::result(states[j], divisor);
  const Index pixel = (image * Index(shape.height.output) + y) * Index(shape.width.output) + x;
  store_vector(static_cast<T*>(args.output) + pixel * channels + channel, cast_vector<T>(results));
}

}  // namespace at::inline sconce::native::cuda
