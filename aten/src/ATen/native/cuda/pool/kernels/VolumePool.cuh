#pragma once

#include <ATen/native/cuda/common/kernels/Collective.cuh>
#include <ATen/native/cuda/pool/kernels/Lanes.cuh>
#include <ATen/native/cuda/pool/kernels/PoolArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// The blockDim.x threads of a team, at most a warp, make the lanes of one pixel. They take the
/// window's columns in turn.
template <class Pool, class T, class Lanes, bool kLocates, class Index>
__global__ void pool_volumes(const c10::cuda::LaunchContext context, const VolumePoolArgs args) {
  using Reducer = typename Pool::Reducer;
  using Value = typename Reducer::Value;
  using Peak = math::Peak<Value, Index>;
  context.begin();
  const math::PoolShape& shape = args.shape;
  Index rest = Index(blockIdx.x) * Index(blockDim.y) + Index(threadIdx.y);
  const Index channel = args.by_channel_groups.peel(rest) * Lanes::kChannels;
  const Index x = args.by_width.peel(rest);
  const Index y = args.by_height.peel(rest);
  const Index z = args.by_depth.peel(rest);
  // Teams past the end stay for the shuffles of their warp.
  const bool exists = rest * Lanes::kImages < Index(shape.images);
  const Index image = exists ? rest * Lanes::kImages : 0;
  const Index images_left = Index(shape.images) - image;

  const Index height = shape.height.input;
  const Index width = shape.width.input;
  const Index channels = shape.channels;
  const Index input_volume = Index(args.depth.input) * height * width * channels;
  const T* const corner = static_cast<const T*>(args.input) + (image * input_volume + channel);
  const math::Window<Index> layers = Pool::window(args.depth, z);
  const math::Window<Index> rows = Pool::window(shape.height, y);
  const math::Window<Index> columns = Pool::window(shape.width, x);
  const math::Window<Index> deep = layers.clipped(Index(args.depth.input));
  const math::Window<Index> down = rows.clipped(height);
  const math::Window<Index> across = columns.clipped(width);

  // The loop below would wait for memory at each row.
  for (Index layer = deep.first; layer < deep.end && across.first < across.end;
       layer += deep.step) {
    for (Index row = down.first; row < down.end; row += down.step) {
      Lanes::prefetch_from(corner + ((layer * height + row) * width + across.first) * channels,
                           input_volume, images_left);
    }
  }
  Peak peaks[Lanes::kCount];  // Their places are used only if kLocates.
#pragma unroll
  for (Peak& peak : peaks)
    peak = {Reducer::identity(), (deep.first * height + down.first) * width + across.first};
  for (Index layer = deep.first; layer < deep.end; layer += deep.step) {
    for (Index row = down.first; row < down.end; row += down.step) {
#pragma unroll 2
      for (Index column = across.first + Index(threadIdx.x) * across.step; column < across.end;
           column += Index(blockDim.x) * across.step) {
        const Index place = (layer * height + row) * width + column;
        const auto values =
            Lanes::template load<Value>(corner + place * channels, input_volume, images_left);
#pragma unroll
        for (int j = 0; j < Lanes::kCount; ++j) {
          if constexpr (kLocates) {
            peaks[j].see(values[j], place);
          } else {
            peaks[j].value = Reducer::merge(peaks[j].value, values[j]);
          }
        }
      }
    }
  }
#pragma unroll 1
  for (unsigned mask = blockDim.x / 2; mask > 0; mask /= 2) {
#pragma unroll
    for (Peak& peak : peaks) {
      if constexpr (kLocates) {
        peak = Peak::merge(peak, shuffle_xor(peak, mask));
      } else {
        peak.value = Reducer::merge(peak.value, shuffle_xor(peak.value, mask));
      }
    }
  }
  if (!exists || threadIdx.x != 0) return;

  const Value divisor =
      Pool::divisor(shape, rows, columns, Pool::extent(shape, args.depth, layers));
  Vector<Value, Lanes::kCount> results;
  Vector<Index, Lanes::kCount> places;
#pragma unroll
  for (int j = 0; j < Lanes::kCount; ++j) {
    results[j] = Pool::result(shape, peaks[j].value, divisor);
    places[j] = peaks[j].place;
  }
  const Index output_row = Index(shape.width.output) * channels;
  const Index output_layer = Index(shape.height.output) * output_row;
  const Index output_volume = Index(args.depth.output) * output_layer;
  const Index offset =
      image * output_volume + z * output_layer + y * output_row + x * channels + channel;
  Lanes::store(static_cast<T*>(args.output) + offset, output_volume, images_left, results);
  if constexpr (kLocates) Lanes::store(args.indices + offset, output_volume, images_left, places);
}

}  // namespace at::inline sconce::native::cuda
