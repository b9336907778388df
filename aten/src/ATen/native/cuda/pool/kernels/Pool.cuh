#pragma once

#include <ATen/native/cuda/pool/kernels/PoolArgs.h>
#include <ATen/native/cuda/reduce/kernels/ReduceLoops.cuh>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// The running states of kWidth channels.
template <class Pool, class T, int kWidth>
struct PooledChannels {
  using Reducer = typename Pool::Reducer;
  using Value = typename Reducer::Value;
  Vector<Value, kWidth> states;

  __device__ __forceinline__ PooledChannels() {
#pragma unroll
    for (Value& state : states.lanes) state = Reducer::identity();
  }

  __device__ __forceinline__ void merge(const Loaded<T, kWidth>& pixel) {
#pragma unroll
    for (int j = 0; j < kWidth; ++j)
      states[j] = Reducer::merge(states[j], math::cast<Value>(pixel[j]));
  }

  __device__ __forceinline__ Vector<T, kWidth> result(const math::PoolShape& shape, Value divisor) {
#pragma unroll
    for (Value& state : states.lanes) state = Pool::result(shape, state, divisor);
    return cast_vector<T>(states);
  }
};

#if __CUDA_ARCH__ >= 800
/// A maximum is exact in 16 bits, where one instruction takes two and nothing is converted.
template <class T, int kWidth>
  requires(math::is_reduced<T> && kWidth > 1)
struct PooledChannels<math::MaxPool<float>, T, kWidth> {
  using Pairs = Vector<uint32_t, kWidth / 2>;
  Pairs largest;

  __device__ __forceinline__ PooledChannels() {
#pragma unroll
    for (uint32_t& pair : largest.lanes) pair = T(math::lower_bound<float>()).x * 0x10001U;
  }

  __device__ __forceinline__ void merge(const Loaded<T, kWidth>& pixel) {
#pragma unroll
    for (int j = 0; j < kWidth / 2; ++j) {
      if constexpr (math::is_same<T, Half>) {
        asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(largest[j]) : "r"(pixel.words[j]));
      } else {
        asm("max.NaN.bf16x2 %0, %0, %1;" : "+r"(largest[j]) : "r"(pixel.words[j]));
      }
    }
  }

  __device__ __forceinline__ Vector<T, kWidth> result(const math::PoolShape& /*shape*/,
                                                      float /*divisor*/) {
    return c10::detail::reinterpret_bits<Vector<T, kWidth>>(largest);
  }
};
#endif

/// A thread makes kWidth channels of one pixel. A block covers blockDim.y rows, so that windows
/// that overlap in either direction meet in L1. A kSide above 0 is the side of the window, all of
/// whose loads are then issued at once.
template <class Pool, class T, int kWidth, int kSide, class Index>
__global__ void pool(const c10::cuda::LaunchContext context, const PoolArgs args) {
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
  const T* const corner =
      static_cast<const T*>(args.input) + (image * height * width * channels + channel);
  const math::Window<Index> rows = Pool::window(shape.height, y);
  const math::Window<Index> columns = Pool::window(shape.width, x);
  const auto load = [&](Index row, Index column) {
    return load_vector<kWidth>(corner + (row * (width * channels) + column * channels));
  };

  PooledChannels<Pool, T, kWidth> pooled;
  if constexpr (kSide > 0) {
    Loaded<T, kWidth> taps[kSide * kSide];
    bool inside[kSide * kSide];
#pragma unroll
    for (int tap = 0; tap < kSide * kSide; ++tap) {
      const Index row = rows.first + tap / kSide;
      const Index column = columns.first + tap % kSide;
      // A tap in the padding reads the nearest pixel, which is in the window too.
      taps[tap] = load(max(min(row, height - 1), Index{0}), max(min(column, width - 1), Index{0}));
      inside[tap] = row >= 0 && row < height && column >= 0 && column < width;
    }
#pragma unroll
    for (int tap = 0; tap < kSide * kSide; ++tap) {
      if (inside[tap] || Pool::kIgnoresRepeats) pooled.merge(taps[tap]);
    }
  } else {
    const math::Window<Index> down = rows.clipped(height);
    const math::Window<Index> across = columns.clipped(width);
    for (Index row = down.first; row < down.end; row += down.step) {
#pragma unroll 4
      for (Index column = across.first; column < across.end; column += across.step) {
        pooled.merge(load(row, column));
      }
    }
  }
  const Index pixel = (image * Index(shape.height.output) + y) * Index(shape.width.output) + x;
  store_vector(static_cast<T*>(args.output) + (pixel * channels + channel),
               pooled.result(shape, Pool::divisor(shape, rows, columns)));
}

}  // namespace at::inline sconce::native::cuda
