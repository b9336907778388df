#pragma once

#include <ATen/math/Cast.h>
#include <ATen/native/cuda/kernels/ReduceArgs.h>
#include <c10/cuda/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// Running merges along lines. threadIdx.x and threadIdx.z pick the line, threadIdx.y a few
/// consecutive elements of each tile, and blockIdx.y the chunk.
template <class Reducer, class In, class Out>
__global__ void __launch_bounds__(kScanThreads)
    scan_lines(const c10::cuda::LaunchContext context, const ScanArgs args) {
  using Value = typename Reducer::Value;
  context.begin();
  const math::Lines& lines = args.lines;
  const int64_t line = (int64_t{blockIdx.x} * blockDim.z + threadIdx.z) * blockDim.x + threadIdx.x;
  const bool active = line < lines.count();
  const int64_t start = lines.start(line);
  const int64_t begin = blockIdx.y * args.chunk;
  const int64_t end = min(begin + args.chunk, lines.length);
  Value* const total = static_cast<Value*>(args.totals) +
                       math::Lines{lines.outer, gridDim.y, lines.inner}.start(line) +
                       blockIdx.y * lines.inner;

  __shared__ Value shared[kScanThreads];
  Value* const of_line = shared + threadIdx.z * blockDim.y * blockDim.x + threadIdx.x;
  const auto of_lane = [&](unsigned lane) -> Value& { return of_line[lane * blockDim.x]; };

  const bool has_carry = active && args.output != nullptr && blockIdx.y > 0;
  Value carry = has_carry ? total[-lines.inner] : Reducer::identity();
  for (int64_t tile = begin; tile < end; tile += blockDim.y * kScanItemsPerThread) {
    const int64_t first = tile + threadIdx.y * kScanItemsPerThread;
    Value items[kScanItemsPerThread];
#pragma unroll
    for (int k = 0; k < kScanItemsPerThread; ++k) {
      const In* const element =
          static_cast<const In*>(args.input) + start + (first + k) * lines.inner;
      items[k] = active && first + k < end ? math::cast<Value>(*element) : Reducer::identity();
    }
#pragma unroll
    for (int k = 1; k < kScanItemsPerThread; ++k) {
      items[k] = Reducer::merge(items[k - 1], items[k]);
    }

    Value running = items[kScanItemsPerThread - 1];
    of_lane(threadIdx.y) = running;
    __syncthreads();
    for (unsigned distance = 1; distance < blockDim.y; distance *= 2) {
      if (threadIdx.y >= distance) {
        running = Reducer::merge(of_lane(threadIdx.y - distance), running);
      }
      __syncthreads();
      of_lane(threadIdx.y) = running;
      __syncthreads();
    }
    const Value before = threadIdx.y == 0 ? carry : Reducer::merge(carry, of_lane(threadIdx.y - 1));
    carry = Reducer::merge(carry, of_lane(blockDim.y - 1));
    __syncthreads();

#pragma unroll
    for (int k = 0; k < kScanItemsPerThread; ++k) {
      if (active && args.output != nullptr && first + k < end) {
        static_cast<Out*>(args.output)[start + (first + k) * lines.inner] =
            math::cast<Out>(Reducer::merge(before, items[k]));
      }
    }
  }
  if (active && args.output == nullptr && threadIdx.y == 0) {
    *total = carry;
  }
}

}  // namespace at::inline sconce::native::cuda
