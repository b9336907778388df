#pragma once

#include <ATen/native/cuda/common/kernels/Ends.cuh>
#include <ATen/native/cuda/norm/kernels/NormArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// A thread takes several vectors of the same channels, and so makes their coefficients once.
template <class T, class Out, class Statistic, class Parameter, int kWidth, bool kChannelsLast,
          class... StageArgs>
__global__ void standardize(const c10::cuda::LaunchContext context, const StandardizeArgs args,
                            const StageArgs... stages) {
  using Value = math::opmath_t<T>;
  constexpr int kChannels = kChannelsLast ? kWidth : 1;
  context.begin();
  int64_t image = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const auto peel = [&](int64_t size) {
    const int64_t digit = image % size;
    image /= size;
    return digit;
  };
  int64_t channel, pixel, pixel_step, plane;
  if constexpr (kChannelsLast) {
    channel = peel(args.channels / kWidth) * kWidth;
    pixel = peel(args.pieces);
    pixel_step = args.pieces;
    plane = image * args.pixels * args.channels + channel;
  } else {
    pixel = peel(args.pieces) * kWidth;
    channel = peel(args.channels);
    pixel_step = args.pieces * kWidth;
    plane = (image * args.channels + channel) * args.pixels;
  }
  if (image >= args.images) return;
  const auto for_each_vector = [&](const auto& body) {
#pragma unroll
    for (int k = 0; k < kStandardizeVectors; ++k) {
      const int64_t position = pixel + k * pixel_step;
      if (position < args.pixels) body(k, plane + position * (kChannelsLast ? args.channels : 1));
    }
  };

  Vector<T, kWidth> vectors[kStandardizeVectors];
  for_each_vector([&](int k, int64_t offset) {
    vectors[k] = load_vector<kWidth>(static_cast<const T*>(args.input) + offset);
  });
  math::Standardize<Value> steps[kChannels];
#pragma unroll
  for (int j = 0; j < kChannels; ++j) {
    steps[j] = args.parameters.of<Value, Statistic, Parameter>(image, channel + j);
  }
  for_each_vector([&](int k, int64_t offset) {
    Vector<Value, kWidth> results;
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      results[j] = steps[j % kChannels](math::cast<Value>(vectors[k][j]));
    }
    write_vector<Out>(End<Out>::at(args.output, stages...) + offset, results);
  });
}

}  // namespace at::inline sconce::native::cuda
