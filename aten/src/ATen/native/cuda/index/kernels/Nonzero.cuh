#pragma once

#include <ATen/native/cuda/index/kernels/NonzeroArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// A block takes a tile, and each warp a stretch of it, 32 elements at a time.
template <bool kWrite>
__global__ __launch_bounds__(kNonzeroThreads) void nonzero_tiles(
    const c10::cuda::LaunchContext context, const NonzeroArgs args) {
  constexpr int kWarps = kNonzeroThreads / C10_WARP_SIZE;
  constexpr int kItems = kNonzeroItemsPerThread;
  __shared__ int warp_counts[kWarps];
  context.begin();

  const int lane = threadIdx.x % C10_WARP_SIZE;
  const int warp = threadIdx.x / C10_WARP_SIZE;
  const int64_t first = (int64_t{blockIdx.x} * kWarps + warp) * kItems * C10_WARP_SIZE + lane;
  bool flags[kItems];
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    const int64_t position = first + i * C10_WARP_SIZE;
    flags[i] = position < args.size && args.mask[position] != 0;
  }
  uint32_t votes[kItems];
  int count = 0;
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    votes[i] = __ballot_sync(~0U, flags[i]);
    count += __popc(votes[i]);
  }
  if (lane == 0) warp_counts[warp] = count;
  __syncthreads();

  int64_t next = 0;
  for (int earlier = 0; earlier < warp; ++earlier) next += warp_counts[earlier];
  if constexpr (!kWrite) {
    if (threadIdx.x == kNonzeroThreads - 1) args.counts[blockIdx.x] = next + count;
  } else {
    if (blockIdx.x != 0) next += args.counts[blockIdx.x - 1];
    // Another stream may have changed the mask since it was counted.
    const int64_t end = args.counts[blockIdx.x];
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      const int64_t slot = next + __popc(votes[i] & ((1U << lane) - 1));
      if (flags[i] && slot < end) args.positions[slot] = first + i * C10_WARP_SIZE;
      next += __popc(votes[i]);
    }
  }
}

}  // namespace at::inline sconce::native::cuda
