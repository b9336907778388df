#pragma once

// One filter for each channel. With no sum over channels the tensor cores have nothing to do, so a
// thread holds its filters in registers and walks down the image. It loads each input row once, and
// adds it to all the output rows that it feeds.

#include <ATen/ceil_div.h>
#include <ATen/native/cuda/conv/kernels/DepthwiseArgs.h>
#include <ATen/native/cuda/reduce/kernels/ReduceLoops.cuh>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

template <DepthwiseShape kShape>
struct DepthwisePlace {
  int image, band, strip, group;

  __device__ __forceinline__ DepthwisePlace(const DepthwiseArgs& args, int thread) : image(thread) {
    if constexpr (kShape.channels_last) group = args.by_groups.peel(image);
    strip = args.by_strips.peel(image);
    band = args.by_bands.peel(image);
    if constexpr (!kShape.channels_last) group = args.by_groups.peel(image);
  }
};

// The block loads its filters together, since each thread's lie far from the next one's.
template <class T, DepthwiseShape kShape, class Sum, int kCount>
__device__ __forceinline__ void load_filters(const DepthwiseArgs& args, int group,
                                             Sum (&filters)[kCount]) {
  using Piece = Loaded<T, kShape.lanes>;
  constexpr int kPieces = kCount / kShape.lanes;
  __shared__ Piece staged[kDepthwiseThreads * kPieces];
  const int groups = static_cast<int>(args.by_groups.divisor);
  const int first = DepthwisePlace<kShape>(args, blockIdx.x * kDepthwiseThreads).group;
#pragma unroll 8
  for (int i = threadIdx.x; i < args.groups_in_block * kPieces; i += kDepthwiseThreads) {
    const int piece = first * kPieces + i;
    staged[i] = load_vector<kShape.lanes>(
        static_cast<const T*>(args.weight) +
        (piece < groups * kPieces ? piece : piece - groups * kPieces) * kShape.lanes);
  }
  __syncthreads();
  const Piece* const own = staged + (group - first + (group < first ? groups : 0)) * kPieces;
#pragma unroll
  for (int i = 0; i < kCount; ++i) filters[i] = own[i / kShape.lanes][i % kShape.lanes];
}

template <class Activation, class T, DepthwiseShape kShape>
__global__ void __launch_bounds__(kDepthwiseThreads)
    depthwise_conv(const c10::cuda::LaunchContext context, const DepthwiseArgs args) {
  using Sum = math::opmath_t<T>;
  constexpr int kLanes = kShape.lanes;
  constexpr int kTaps = kShape.filter_height * kShape.filter_width;
  constexpr int kSpan = (kShape.across - 1) * kShape.stride_x + kShape.filter_width;
  constexpr int kOpenRows = ceil_div(kShape.filter_height, kShape.stride_y);
  const DepthwisePlace<kShape> place(args, blockIdx.x * kDepthwiseThreads + threadIdx.x);
  context.begin();
  context.release_dependents();

  const int channel = place.group * kLanes;
  const int pixel_stride = kShape.channels_last ? args.channels : 1;
  const auto offset_of = [&](int height, int width, int y, int x) {
    return kShape.channels_last
               ? ((place.image * height + y) * width + x) * args.channels + channel
               : ((place.image * args.channels + channel) * height + y) * width + x;
  };
  const int top = place.band * args.band_rows;
  const int left = place.strip * kShape.across;
  const int rows = place.image < args.images ? min(args.band_rows, args.out_height - top) : 0;
  const int first_x = left * kShape.stride_x - args.pad_x;
  const int first_y = top * kShape.stride_y - args.pad_y;
  const int end_y =
      rows > 0 ? min(first_y + (rows - 1) * kShape.stride_y + kShape.filter_height, args.height)
               : 0;
  const T* const input = static_cast<const T*>(args.input);
  const auto is_read = [&](int y) { return y >= 0 && y < end_y; };

  Loaded<T, kLanes> fetched[kShape.stride_y][kSpan];
  const auto fetch = [&](int phase, int y) {
    const T* const row = settled(input + offset_of(args.height, args.width, y, first_x));
#pragma unroll
    for (int x = 0; x < kSpan; ++x) {
      fetched[phase][x] = {};
      if (is_read(y) && static_cast<unsigned>(first_x + x) < args.width)
        fetched[phase][x] = load_vector<kLanes>(row + x * pixel_stride);
    }
  };
#pragma unroll
  for (int phase = 0; phase < kShape.stride_y; ++phase) fetch(phase, first_y + phase);

  Loaded<T, kLanes> bias = {};
  if (args.bias != nullptr) bias = load_vector<kLanes>(static_cast<const T*>(args.bias) + channel);
  Sum filters[kLanes * kTaps];
  load_filters<T, kShape>(args, place.group, filters);
  if (rows == 0) return;

  // At each step, sums[age] is of the output row that began `age` steps before.
  Vector<Sum, kLanes> sums[kOpenRows][kShape.across] = {};
#pragma unroll 1
  for (int step = 0; step < rows + kOpenRows - 1; ++step) {
#pragma unroll
    for (int x = 0; x < kShape.across; ++x) {
#pragma unroll
      for (int age = kOpenRows - 1; age > 0; --age) sums[age][x] = sums[age - 1][x];
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) sums[0][x][lane] = bias[lane];
    }
#pragma unroll
    for (int phase = 0; phase < kShape.stride_y; ++phase) {
      const int y = first_y + step * kShape.stride_y + phase;
      Sum values[kSpan][kLanes];
#pragma unroll
      for (int i = 0; i < kSpan * kLanes; ++i) {
        values[i / kLanes][i % kLanes] = fetched[phase][i / kLanes][i % kLanes];
      }
      fetch(phase, y + kShape.stride_y);
#pragma unroll
      for (int tap = 0; tap < kTaps; ++tap) {
        const int down = tap / kShape.filter_width;
        if (down % kShape.stride_y != phase) continue;
#pragma unroll
        for (int i = 0; i < kShape.across * kLanes; ++i) {
          const int x = i / kLanes;
          const int lane = i % kLanes;
          sums[down / kShape.stride_y][x][lane] +=
              filters[lane * kTaps + tap] *
              values[x * kShape.stride_x + tap % kShape.filter_width][lane];
        }
      }
    }
    if (step < kOpenRows - 1) continue;

    const int row = offset_of(args.out_height, args.out_width, top + step - (kOpenRows - 1), left);
    T* const output = settled(static_cast<T*>(args.output) + row);
#pragma unroll
    for (int x = 0; x < kShape.across; ++x) {
      if (left + x >= args.out_width) break;
      Vector<Sum, kLanes> results = sums[kOpenRows - 1][x];
      if constexpr (kShape.adds_residual) {
        const Loaded<T, kLanes> residual =
            load_vector<kLanes>(static_cast<const T*>(args.residual) + row + x * pixel_stride);
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) results[lane] += residual[lane];
      }
#pragma unroll
      for (Sum& result : results.lanes) result = Activation::apply(result);
      store_vector(output + x * pixel_stride, cast_vector<T>(results));
    }
  }
}

}  // namespace at::inline sconce::native::cuda
