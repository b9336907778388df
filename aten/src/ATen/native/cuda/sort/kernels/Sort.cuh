#pragma once

// A merge sort, in which each run forgets all but its first k entries. It needs the fewest launches
// for short lines.

#include <ATen/math/SortEntry.h>
#include <ATen/native/cuda/sort/kernels/SortArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

template <class T, class Entry>
__device__ __forceinline__ void place(const SortArgs& args, int64_t line, int64_t run, int64_t rank,
                                      Entry entry) {
  if (args.to.count > 1) {
    static_cast<Entry*>(args.target)[line * args.to.entries + run * args.to.pitch + rank] = entry;
    return;
  }
  const math::Lines& lines = args.lines;
  const int64_t offset =
      math::Lines{lines.outer, args.to.entries, lines.inner}.start(line) + rank * lines.inner;
  static_cast<T*>(args.values)[offset] =
      static_cast<const T*>(args.input)[lines.start(line) + entry.index() * lines.inner];
  args.indices[offset] = entry.index();
}

/// Makes the first runs, whose span is a power of two, by a bitonic network in shared memory. A
/// block takes two entries for each thread.
template <class T, class Entry>
__global__ void __launch_bounds__(kMaxSortTile / 2)
    sort_runs(const c10::cuda::LaunchContext context, const SortArgs args) {
  extern __shared__ __align__(16) char dynamic_shared[];
  Entry* const tile = reinterpret_cast<Entry*>(dynamic_shared);
  context.begin();
  const math::Lines& lines = args.lines;
  const unsigned tile_size = 2 * blockDim.x;
  const unsigned span_log2 = __ffsll(args.to.span) - 1;
  const auto for_each_slot = [&](const auto& body) {
    for (unsigned slot = threadIdx.x; slot < tile_size; slot += blockDim.x) {
      const int64_t number = (int64_t{blockIdx.x} * tile_size + slot) >> span_log2;
      const int64_t line = number / args.to.count;
      body(slot, line, number - line * args.to.count, slot & (args.to.span - 1));
    }
  };

  for_each_slot([&](unsigned slot, int64_t line, int64_t run, int64_t rank) {
    const int64_t index = run * args.to.span + rank;
    tile[slot] = Entry::make(~uint64_t{0}, ~uint64_t{0});
    if (line < lines.count() && index < lines.length) {
      const T value = static_cast<const T*>(args.input)[lines.start(line) + index * lines.inner];
      tile[slot] = math::make_entry<Entry>(value, index, args.descending);
    }
  });
  __syncthreads();

  const auto order = [&](unsigned low, unsigned high) {
    if (high < tile_size) {
      const Entry a = tile[low];
      const Entry b = tile[high];
      if (b < a) {
        tile[low] = b;
        tile[high] = a;
      }
    }
    __syncthreads();
  };
  const unsigned keep_log2 = 64 - __clzll(args.to.pitch - 1);
  for (unsigned size_log2 = 1; size_log2 <= span_log2; ++size_log2) {
    // Only the heads of the two halves count. Pairing one with the other reversed brings the
    // smaller entries to the first...
    const unsigned head_log2 = min(size_log2 - 1, keep_log2);
    const unsigned head = 1 << head_log2;
    const unsigned base = threadIdx.x >> head_log2 << size_log2;
    const unsigned i = threadIdx.x & (head - 1);
    order(base + i, base + (1 << (size_log2 - 1)) + head - 1 - i);
    // ...and leaves bitonic sequences, of which those that still count are sorted.
    const unsigned pairs_log2 = min(size_log2, keep_log2) - 1;
    for (unsigned distance = head / 2; distance > 0; distance /= 2) {
      const unsigned pair = threadIdx.x & ((1 << pairs_log2) - 1);
      const unsigned low =
          (threadIdx.x >> pairs_log2 << size_log2) + 2 * pair - (pair & (distance - 1));
      order(low, low + distance);
    }
  }

  for_each_slot([&](unsigned slot, int64_t line, int64_t run, int64_t rank) {
    if (line < lines.count() && rank < args.to.size_of(run)) {
      place<T>(args, line, run, rank, tile[slot]);
    }
  });
}

/// Merges kRunsPerMerge runs into one. Each thread finds the rank of one entry by binary searches.
template <class T, class Entry>
__global__ void merge_runs(const c10::cuda::LaunchContext context, const SortArgs args) {
  context.begin();
  const Runs& from = args.from;
  const int64_t number = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const int64_t line = number / from.entries;
  if (line >= args.lines.count()) {
    return;
  }
  const Entry* const entries = static_cast<const Entry*>(args.source) + line * from.entries;
  const int64_t slot = number - line * from.entries;
  const int64_t own_run = slot / from.pitch;
  const int64_t merged_run = own_run / kRunsPerMerge;
  const Entry entry = entries[slot];

  int64_t rank = slot - own_run * from.pitch;
  const int64_t runs_end = min((merged_run + 1) * kRunsPerMerge, from.count);
  for (int64_t run = merged_run * kRunsPerMerge; run < runs_end; ++run) {
    int64_t low = 0;
    int64_t high = run == own_run ? 0 : from.size_of(run);
    while (low < high) {
      const int64_t middle = (low + high) / 2;
      if (entries[run * from.pitch + middle] < entry) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    rank += low;
  }
  if (rank < args.to.pitch) {
    place<T>(args, line, merged_run, rank, entry);
  }
}

}  // namespace at::inline sconce::native::cuda
