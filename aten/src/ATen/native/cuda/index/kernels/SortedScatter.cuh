#pragma once

#include <ATen/math/Functor.h>
#include <ATen/native/cuda/index/kernels/IndexArgs.h>
#include <ATen/native/cuda/index/kernels/SortedScatterArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

__device__ __forceinline__ int64_t offset_at(const ScatterDims& dims, const int64_t* strides,
                                             int64_t position) {
  const auto walk = [&](auto rest) {
    int64_t sum = 0;
#pragma unroll 1
    for (int dim = 0; dim + 1 < dims.rank; ++dim) sum += dims.sizes[dim].peel(rest) * strides[dim];
    return sum + rest * strides[dims.rank - 1];
  };
  return position >> 31 == 0 ? walk(static_cast<uint32_t>(position)) : walk(position);
}

__device__ __forceinline__ int64_t scatter_thread() {
  return int64_t{blockIdx.x} * kScatterThreads + threadIdx.x;
}

template <class Target>
__global__ __launch_bounds__(kScatterThreads) void locate_picks(
    const c10::cuda::LaunchContext context, const __grid_constant__ LocateArgs args) {
  context.begin();
  const int64_t pick = scatter_thread();
  if (pick >= args.picks.count) return;
  int64_t target = offset_at(args.picks, args.picks.indexed_strides, pick);
  for (int k = 0; k < args.index_count && target >= 0; ++k) {
    const LocateArgs::Index& index = args.indices[k];
    const int64_t at = offset_at(args.picks, index.strides, pick);
    int64_t value = index.is_int32 ? static_cast<const int32_t*>(index.data)[at]
                                   : static_cast<const int64_t*>(index.data)[at];
    if (args.wraps && value < 0) value += index.limit;
    target = value >= 0 && value < index.limit ? target + value * index.step : -1;
  }
  static_cast<Target*>(args.targets)[pick] = static_cast<Target>(target);
}

/// One element of the slice, down the sorted picks.
template <class T, class Target, IndexStep kStep>
struct ScatterColumn {
  using Value = math::choose_t<math::is_same<T, math::StoredBool>, bool, math::opmath_t<T>>;

  __device__ Target target(int64_t slot) const {
    return slot >= 0 && slot < args.picks.count ? static_cast<const Target*>(args.targets)[slot]
                                                : -1;
  }

  __device__ T source(int64_t slot) const {
    return static_cast<const T*>(
        args.direct)[offset_at(args.picks, args.picks.direct_strides, args.order[slot]) +
                     offset_at(args.slice, args.slice.direct_strides, element)];
  }

  __device__ Value term(int64_t slot) const {
    const auto factor = math::cast<Value>(args.factor);
    return args.direct != nullptr ? math::times(factor, math::cast<Value>(source(slot))) : factor;
  }

  static __device__ Value merge(Value a, Value b) {
    return kStep == IndexStep::Add ? math::plus(a, b) : math::times(a, b);
  }

  __device__ bool starts_whole_block(int64_t slot) const {
    return slot % kPicksPerBlock == 0 && target(slot) >= 0 &&
           target(slot) == target(slot + kPicksPerBlock - 1);
  }

  __device__ Value& block_total(int64_t slot) const {
    return static_cast<Value*>(
        args.block_totals)[slot / kPicksPerBlock * args.slice.count + element];
  }

  const SortedScatterArgs& args;
  int64_t element;
};

template <class T, class Target, IndexStep kStep>
__global__ __launch_bounds__(kScatterThreads) void total_blocks(
    const c10::cuda::LaunchContext context, const __grid_constant__ SortedScatterArgs args) {
  context.begin();
  const ScatterColumn<T, Target, kStep> column{args, scatter_thread() % args.slice.count};
  const int64_t first = scatter_thread() / args.slice.count * kPicksPerBlock;
  if (!column.starts_whole_block(first)) return;
  auto total = column.term(first);
  for (int i = 1; i < kPicksPerBlock; ++i) total = column.merge(total, column.term(first + i));
  column.block_total(first) = total;
}

/// The only kernel that writes the indexed tensor. Of several assignments, the last one counts.
template <class T, class Target, IndexStep kStep>
__global__ __launch_bounds__(kScatterThreads) void write_targets(
    const c10::cuda::LaunchContext context, const __grid_constant__ SortedScatterArgs args) {
  using Column = ScatterColumn<T, Target, kStep>;
  context.begin();
  if (context.is_withheld()) return;
  const Column column{args, scatter_thread() % args.slice.count};
  int64_t slot = scatter_thread() / args.slice.count;
  const Target target = column.target(slot);
  if (target < 0 || target == column.target(kStep == IndexStep::Assign ? slot + 1 : slot - 1)) {
    return;
  }
  T& result = static_cast<T*>(
      args.indexed)[target + offset_at(args.slice, args.slice.indexed_strides, column.element)];
  if constexpr (kStep == IndexStep::Assign) {
    result = column.source(slot);
  } else {
    auto total = math::cast<typename Column::Value>(result);
    while (column.target(slot) == target) {
      const bool totalled = args.block_totals != nullptr && column.starts_whole_block(slot);
      total = column.merge(total, totalled ? column.block_total(slot) : column.term(slot));
      slot += totalled ? kPicksPerBlock : 1;
    }
    result = math::cast<T>(total);
  }
}

}  // namespace at::inline sconce::native::cuda
