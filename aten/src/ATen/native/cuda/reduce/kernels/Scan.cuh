#pragma once

#include <ATen/native/cuda/reduce/kernels/ReduceLoops.cuh>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// Returns the merge of `carry` and the values of the threads with a smaller threadIdx.y, and adds
/// all of them to `carry`. Successive calls must alternate their `turn`.
template <class Reducer, class Value>
__device__ __forceinline__ Value scan_along_y(Value value, Value& carry, unsigned turn) {
  const unsigned group_size = min(blockDim.y, C10_WARP_SIZE >> (__ffs(blockDim.x) - 1));
  const unsigned member = threadIdx.y & (group_size - 1);
  for (unsigned distance = 1; distance < group_size; distance *= 2) {
    const Value earlier = __shfl_up_sync(~0U, value, distance * blockDim.x);
    if (member >= distance) value = Reducer::merge(earlier, value);
  }
  const Value in_group = __shfl_up_sync(~0U, value, blockDim.x);

  __shared__ Value of_thread[2][kScanThreads];
  Value* const of_line = of_thread[turn] + threadIdx.z * blockDim.y * blockDim.x + threadIdx.x;
  of_line[threadIdx.y * blockDim.x] = value;
  __syncthreads();
  Value before = carry;
  for (unsigned last = group_size - 1; last < blockDim.y; last += group_size) {
    carry = Reducer::merge(carry, of_line[last * blockDim.x]);
    if (last < threadIdx.y) before = carry;
  }
  return member == 0 ? before : Reducer::merge(before, in_group);
}

/// Running totals along lines. threadIdx.x and threadIdx.z pick the line, threadIdx.y a few
/// consecutive elements of each tile, and blockIdx.y the chunk. A kWidth above 1 needs lines that
/// are whole, aligned vectors.
template <class Reducer, class In, class Out, int kWidth>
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

  const bool has_carry = active && args.output != nullptr && blockIdx.y > 0;
  Value carry = has_carry ? total[-lines.inner] : Reducer::identity();
  const int64_t step = kWidth > 1 ? 1 : lines.inner;
  unsigned turn = 0;
  for (int64_t tile = begin; tile < end; tile += blockDim.y * kScanItemsPerThread, turn ^= 1) {
    const int64_t first = tile + threadIdx.y * kScanItemsPerThread;
    const int wanted = active ? max(min(end - first, int64_t{kScanItemsPerThread}), int64_t{0}) : 0;
    const int64_t offset = start + first * step;
    // What stands past a line's end reaches only the last chunk's total, which nothing uses.
    Loaded<In, kWidth> loaded[kScanItemsPerThread / kWidth] = {};
#pragma unroll
    for (int k = 0; k < kScanItemsPerThread; k += kWidth) {
      if (k < wanted)
        loaded[k / kWidth] =
            load_vector<kWidth>(static_cast<const In*>(args.input) + offset + k * step);
    }
    Value sums[kScanItemsPerThread];
#pragma unroll
    for (int k = 0; k < kScanItemsPerThread; ++k) {
      const Value item = math::cast<Value>(loaded[k / kWidth][k % kWidth]);
      sums[k] = k == 0 ? item : Reducer::merge(sums[k - 1], item);
    }
    const Value before = scan_along_y<Reducer>(sums[kScanItemsPerThread - 1], carry, turn);
#pragma unroll
    for (int k = 0; k < kScanItemsPerThread; k += kWidth) {
      Vector<Value, kWidth> results;
#pragma unroll
      for (int j = 0; j < kWidth; ++j) results[j] = Reducer::merge(before, sums[k + j]);
      if (k < wanted && args.output != nullptr)
        store_vector(static_cast<Out*>(args.output) + offset + k * step, cast_vector<Out>(results));
    }
  }
  if (active && args.output == nullptr && threadIdx.y == 0) {
    *total = carry;
  }
}

}  // namespace at::inline sconce::native::cuda
