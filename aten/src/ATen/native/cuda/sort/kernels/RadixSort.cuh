#pragma once

// One pass of a radix sort, which goes from the lowest digit up, is two launches. No block waits
// for another.

#include <ATen/native/cuda/sort/kernels/RadixLine.cuh>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kRadixWarps = kRadixThreads / C10_WARP_SIZE;

template <class T>
__global__ void __launch_bounds__(kRadixThreads)
    count_digits(const c10::cuda::LaunchContext context, const __grid_constant__ RadixArgs args) {
  constexpr int kItems = radix_items(sizeof(T));
  __shared__ uint32_t counts[kDigits];
  context.begin();
  const RadixLine<T> line(args);
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (uint32_t first = line.begin + threadIdx.x; first < line.end;
       first += kItems * kRadixThreads) {
    typename RadixLine<T>::Entry entries[kItems];
    line.load(entries, first, kRadixThreads);
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      if (first + i * kRadixThreads < line.end) {
        atomicAdd(&counts[digit_of(entries[i].key, args.shift)], 1U);
      }
    }
  }
  __syncthreads();
  args.counts[int64_t{blockIdx.x} * kDigits + threadIdx.x] = counts[threadIdx.x];
}

/// The sum over the block's threads before this one. Two calls need a barrier between them.
__device__ __forceinline__ uint32_t sum_before(uint32_t value) {
  __shared__ uint32_t of_warp[kRadixWarps];
  const unsigned warp = threadIdx.x / C10_WARP_SIZE;
  uint32_t sum = warp_running_sum(value);
  if (threadIdx.x % C10_WARP_SIZE == C10_WARP_SIZE - 1) of_warp[warp] = sum;
  __syncthreads();
#pragma unroll
  for (unsigned other = 0; other + 1 < kRadixWarps; ++other) {
    sum += other < warp ? of_warp[other] : 0;
  }
  return sum - value;
}

/// Where in the line this part's first entry goes that has the digit threadIdx.x.
__device__ __forceinline__ uint32_t first_place(const RadixArgs& args, uint32_t own_part) {
  const uint32_t* const counts =
      args.counts + int64_t{blockIdx.x - own_part} * kDigits + threadIdx.x;
  uint32_t total = 0;
  uint32_t earlier = 0;
#pragma unroll 16
  for (uint32_t part = 0; part < args.parts; ++part) {
    const uint32_t count = counts[part * kDigits];
    total += count;
    earlier += part < own_part ? count : 0;
  }
  return sum_before(total) + earlier;
}

/// How many entries with this digit the warp has met before: in `counts`, or now in a lower lane.
__device__ __forceinline__ uint32_t rank_in_warp(uint32_t digit, uint32_t* counts) {
  // A vote for each bit is faster than __match_any_sync when most lanes differ.
  uint32_t peers = ~0U;
#pragma unroll
  for (int bit = 0; bit < kDigitBits; ++bit) {
    const bool is_set = (digit >> bit & 1) != 0;
    peers &= __ballot_sync(~0U, is_set) ^ (is_set ? 0U : ~0U);
  }
  const uint32_t lower = __popc(peers & ((1U << threadIdx.x % C10_WARP_SIZE) - 1));
  const uint32_t met = counts[digit];
  __syncwarp();
  if (lower == 0) counts[digit] = met + __popc(peers);
  __syncwarp();
  return met + lower;
}

/// Orders each tile by its digit in shared memory, so that neighbouring threads write neighbours.
template <class T>
__global__ void __launch_bounds__(kRadixThreads, 3)
    scatter_digits(const c10::cuda::LaunchContext context, const __grid_constant__ RadixArgs args) {
  using Line = RadixLine<T>;
  constexpr int kItems = radix_items(sizeof(T));
  constexpr uint32_t kTile = kItems * kRadixThreads;
  __shared__ typename Line::Entry staged[kTile];
  __shared__ uint32_t of_warp[kRadixWarps][kDigits];  // counts, and then starts in `staged`
  __shared__ uint32_t slot_to_place[kDigits];
  context.begin();
  const Line line(args);
  const unsigned warp = threadIdx.x / C10_WARP_SIZE;
  const unsigned lane = threadIdx.x % C10_WARP_SIZE;
  uint32_t next_place = first_place(args, line.part);

  for (uint32_t tile = line.begin; tile < line.end; tile += kTile) {
    const uint32_t first = tile + warp * kItems * C10_WARP_SIZE + lane;
    typename Line::Entry entries[kItems];
    line.load(entries, first, C10_WARP_SIZE);
#pragma unroll
    for (int i = 0; i < kDigits; i += C10_WARP_SIZE) of_warp[warp][i + lane] = 0;
    __syncwarp();
    uint32_t ranks[kItems];
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      // What lies past the end takes the last slots, which are not written out.
      if (first + i * C10_WARP_SIZE >= line.end) entries[i].key = Line::kLargest;
      ranks[i] = rank_in_warp(digit_of(entries[i].key, args.shift), of_warp[warp]);
    }
    __syncthreads();

    uint32_t count = 0;
#pragma unroll
    for (const auto& counts : of_warp) count += counts[threadIdx.x];
    uint32_t slot = sum_before(count);
    slot_to_place[threadIdx.x] = next_place - slot;
    next_place += count;
#pragma unroll
    for (auto& counts : of_warp) {
      const uint32_t own = counts[threadIdx.x];
      counts[threadIdx.x] = slot;
      slot += own;
    }
    __syncthreads();

#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      staged[of_warp[warp][digit_of(entries[i].key, args.shift)] + ranks[i]] = entries[i];
    }
    __syncthreads();

    const uint32_t size = min(line.end - tile, kTile);
#pragma unroll 4
    for (slot = threadIdx.x; slot < size; slot += kRadixThreads) {
      const typename Line::Entry entry = staged[slot];
      const uint32_t place = slot_to_place[digit_of(entry.key, args.shift)] + slot;
      if (args.target != nullptr) {
        line.pass_on(place, entry);
      } else if (place < args.keep) {
        line.write_result(place, entry);
      }
    }
  }
}

}  // namespace at::inline sconce::native::cuda
