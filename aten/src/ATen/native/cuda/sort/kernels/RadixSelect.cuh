#pragma once

// Each block holds a part of a line in registers, and finds its smallest entries from the highest
// digit down. Launches follow until a line is one part, and only what that keeps is sorted.

#include <ATen/native/cuda/common/kernels/Vector.cuh>
#include <ATen/native/cuda/sort/kernels/RadixLine.cuh>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// The masks have a bit for each of a thread's kItems entries.
template <int kItems>
struct Selecting {
  uint32_t wanted;  ///< How many of the block's open entries are still to be chosen.
  uint32_t open;
  uint32_t chosen = 0;

  /// Settles the open entries whose digit is not that of the last one wanted. `counts` is shared,
  /// zeroed, and used for nothing else.
  template <class Digit>
  __device__ __forceinline__ void narrow(uint32_t* counts, const Digit& digit) {
    if (open != 0) {
#pragma unroll
      for (int i = 0; i < kItems; ++i) {
        if ((open >> i & 1) != 0) atomicAdd(&counts[digit(i)], 1U);
      }
    }
    __syncthreads();
    const uint32_t border = pass_lower_digits(counts);
    const bool takes_border = counts[border] == wanted;
    if (takes_border) wanted = 0;
    if (open == 0) return;
    uint32_t below = 0;
    uint32_t level = 0;
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      below |= digit(i) < border ? 1U << i : 0;
      level |= digit(i) == border ? 1U << i : 0;
    }
    chosen |= open & (takes_border ? below | level : below);
    open &= level;
  }

  /// The digit of the last entry wanted. Every warp works it out, which saves a barrier.
  __device__ __forceinline__ uint32_t pass_lower_digits(const uint32_t* counts) {
    constexpr int kPerLane = kDigits / C10_WARP_SIZE;
    uint32_t border = threadIdx.x % C10_WARP_SIZE * kPerLane;
    const auto own = *reinterpret_cast<const Vector<uint32_t, kPerLane>*>(counts + border);
    uint32_t sum = 0;
#pragma unroll
    for (int i = 0; i < kPerLane; ++i) sum += own[i];
    const uint32_t through = warp_running_sum(sum);
    uint32_t passed = through - sum;
    uint32_t running = passed;
#pragma unroll
    for (int i = 0; i < kPerLane; ++i) {
      running += own[i];
      if (running < wanted) {
        passed = running;
        ++border;
      }
    }
    const int lane = __ffs(__ballot_sync(~0U, through >= wanted)) - 1;
    wanted -= __shfl_sync(~0U, passed, lane);
    return __shfl_sync(~0U, border, lane);
  }
};

/// A bitonic network in which every comparison ascends, so `size` need not be a power of two.
template <class Entry>
__device__ __forceinline__ void sort_in_block(Entry* entries, uint32_t size) {
  for (uint32_t half = 1; half < size; half *= 2) {
    for (uint32_t distance = half; distance > 0; distance /= 2) {
      for (uint32_t pair = threadIdx.x; pair < size; pair += blockDim.x) {
        const uint32_t low = 2 * pair - (pair & (distance - 1));
        const uint32_t high = low ^ (distance == half ? 2 * half - 1 : distance);
        if (high >= size) continue;
        const Entry a = entries[low];
        const Entry b = entries[high];
        if (b < a) {
          entries[low] = b;
          entries[high] = a;
        }
      }
      __syncthreads();
    }
  }
}

template <class T>
__global__ void __launch_bounds__(kMaxSelectThreads, 2)
    select_smallest(const c10::cuda::LaunchContext context,
                    const __grid_constant__ RadixArgs args) {
  using Line = RadixLine<T>;
  constexpr int kItems = select_items(sizeof(T));
  constexpr int kMostPasses = sizeof(T) + sizeof(uint32_t);
  __shared__ __align__(16) uint32_t all_counts[kMostPasses * kDigits];
  __shared__ typename Line::Entry kept[kMaxSelected];
  __shared__ uint32_t filled;
  context.begin();
  const Line line(args);
  const uint32_t first = line.begin + threadIdx.x;
  typename Line::Entry entries[kItems];
  line.load(entries, first, blockDim.x);
  for (uint32_t i = threadIdx.x; i < kMostPasses * kDigits; i += blockDim.x) all_counts[i] = 0;
  if (threadIdx.x == 0) filled = 0;
  const uint32_t size = min(args.keep, line.end - line.begin);
  Selecting<kItems> selecting{size, 0};
#pragma unroll
  for (int i = 0; i < kItems; ++i)
    selecting.open |= first + i * blockDim.x < line.end ? 1U << i : 0;
  __syncthreads();

  uint32_t* counts = all_counts;
#pragma unroll 1
  for (int shift = 8 * sizeof(T) - kDigitBits; shift >= 0 && selecting.wanted != 0;
       shift -= kDigitBits, counts += kDigits) {
    selecting.narrow(counts, [&](int i) { return digit_of(entries[i].key, shift); });
  }
  // Of equal keys, the lowest indices win.
  const int index_bits = 32 - __clz(static_cast<int>(args.lines.length));
#pragma unroll 1
  for (int shift = (index_bits - 1) / kDigitBits * kDigitBits; shift >= 0 && selecting.wanted != 0;
       shift -= kDigitBits, counts += kDigits) {
    selecting.narrow(counts, [&](int i) { return digit_of(entries[i].index, shift); });
  }

  if (selecting.chosen != 0) {
    uint32_t slot = atomicAdd(&filled, __popc(selecting.chosen));
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      if ((selecting.chosen >> i & 1) != 0) kept[slot++] = entries[i];
    }
  }
  __syncthreads();
  if (args.target == nullptr) sort_in_block(kept, size);
  for (uint32_t slot = threadIdx.x; slot < size; slot += blockDim.x) {
    if (args.target != nullptr) {
      line.pass_on(line.part * args.keep + slot, kept[slot]);
    } else {
      line.write_result(slot, kept[slot]);
    }
  }
}

}  // namespace at::inline sconce::native::cuda
