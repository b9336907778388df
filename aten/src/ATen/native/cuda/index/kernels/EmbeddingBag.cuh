#pragma once

#include <ATen/native/cuda/common/kernels/Vector.cuh>
#include <ATen/native/cuda/index/kernels/BadRows.cuh>
#include <ATen/native/cuda/index/kernels/EmbeddingBagArgs.h>

namespace at::inline sconce::native::cuda {

/// kWidth neighbouring columns of one bag.
template <class T, int kWidth, math::BagMode kMode>
struct BagColumns {
  using Total = math::opmath_t<T>;
  static constexpr int kRowsInFlight = 4;

  /// Takes in the rows that positions [begin, end) name. False if one of them does not exist.
  __device__ __forceinline__ bool pool(int64_t begin, int64_t end) {
    const T* const table = static_cast<const T*>(bags.table) + column * bags.column_stride;
    bool all_valid = true;
    // The next rows' indices travel while these rows do.
    int64_t next[kRowsInFlight];
    const auto fetch_indices = [&](int64_t first) {
#pragma unroll
      for (int i = 0; i < kRowsInFlight; ++i) {
        next[i] = first + i < end ? bags.load(bags.indices, first + i) : -1;
      }
    };
    fetch_indices(begin);
    for (int64_t first = begin; first < end; first += kRowsInFlight) {
      int64_t indices[kRowsInFlight];
      bool counts[kRowsInFlight];
      Loaded<T, kWidth> rows[kRowsInFlight] = {};
      Total factors[kRowsInFlight];
#pragma unroll
      for (int i = 0; i < kRowsInFlight; ++i) {
        indices[i] = next[i];
        all_valid &= first + i >= end || bags.has_row(indices[i]);
        counts[i] = bags.has_row(indices[i]) && indices[i] != bags.padding;
        if (counts[i] && column < bags.columns) {
          rows[i] = load_vector<kWidth>(table + indices[i] * bags.row_stride);
        }
        const bool is_weighted = kMode == math::BagMode::Sum && bags.weights != nullptr;
        factors[i] = is_weighted && counts[i]
                         ? math::cast<Total>(static_cast<const T*>(bags.weights)[first + i])
                         : Total{1};
      }
      fetch_indices(first + kRowsInFlight);
#pragma unroll
      for (int i = 0; i < kRowsInFlight; ++i) {
        if (counts[i]) take(rows[i], indices[i], factors[i]);
      }
    }
    return all_valid;
  }

  __device__ __forceinline__ void take(const Loaded<T, kWidth>& row, int64_t index, Total factor) {
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      if constexpr (kMode != math::BagMode::Max) {
        totals[j] += factor * row[j];
      } else if (size == 0 || row[j] > totals[j]) {
        totals[j] = row[j];
        winners[j] = index;
      }
    }
    ++size;
  }

  __device__ __forceinline__ void write(int64_t bag) const {
    if (column == 0) bags.store(bags.sizes, bag, size);
    if (column >= bags.columns) return;
    const int64_t first = bag * bags.columns + column;
    const auto divisor = static_cast<Total>(kMode == math::BagMode::Mean && size != 0 ? size : 1);
    Vector<T, kWidth> results;
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      results[j] = math::cast<T>(totals[j] / divisor);
      if constexpr (kMode == math::BagMode::Max) bags.store(bags.winners, first + j, winners[j]);
    }
    store_vector(static_cast<T*>(bags.out) + first, results);
  }

  const math::Bags& bags;
  int64_t column;
  int64_t size = 0;
  Total totals[kWidth] = {};
  int64_t winners[kWidth] = {};
};

/// Fails the launch unless the offsets at both ends of a bag are valid.
__device__ __forceinline__ bool check_offsets(const c10::cuda::LaunchContext& context,
                                              const math::Bags& bags, int64_t bag, int64_t begin,
                                              int64_t end) {
  const bool begins_well = bags.is_valid_offset(bag, 0, begin);
  if (begins_well && bags.is_valid_offset(bag + 1, begin, end)) return true;
  // Any other bad beginning is the bad end of an earlier bag, whose threads report it.
  if (begins_well || bag == 0) {
    context.fail(c10::cuda::FailureKind::Index, begins_well ? end : begin, begin,
                 begins_well ? bag + 1 : bag, math::BagFault::Offset);
  }
  return false;
}

template <class T, int kWidth, math::BagMode kMode>
__global__ __launch_bounds__(kBagThreads) void pool_bags(const c10::cuda::LaunchContext context,
                                                         const __grid_constant__ BagArgs args) {
  context.begin();
  const math::Bags& bags = args.bags;
  const int64_t thread = int64_t{blockIdx.x} * kBagThreads + threadIdx.x;
  const int64_t bag = thread >> 31 == 0
                          ? args.threads_per_bag.quotient(static_cast<uint32_t>(thread))
                          : args.threads_per_bag.quotient(thread);
  const auto team = static_cast<int64_t>(args.threads_per_bag.divisor);
  const int64_t member = thread - bag * team;
  [[maybe_unused]] bool found = false;
  if (bag < bags.count) {
    const int64_t begin = bags.start(bag);
    const int64_t end = bags.start(bag + 1);
    if (check_offsets(context, bags, bag, begin, end)) {
      BagColumns<T, kWidth, kMode> columns{bags, member * kWidth};
      found = !columns.pool(begin, end);
      columns.write(bag);
      // Indices beyond a last offset are not pooled, but must have a bag.
      const int64_t last = bag + 1 == bags.count ? bags.index_count : end;
      for (int64_t i = begin + member; i < last; i += team) bags.store(bags.bag_of_index, i, bag);
    }
  }
#ifndef SCONCE_UNCHECKED
  fail_with_rows<int64_t>(
      context, found, bags.batch_rows(), [&](int64_t at) { return bags.has_bad_index_at(at); },
      [&](auto* record, int64_t at) {
        context.report(record, {}, c10::cuda::FailureKind::Index, bags.load(bags.indices, at),
                       bags.rows, at, math::BagFault::Index);
      });
#endif
}

}  // namespace at::inline sconce::native::cuda
