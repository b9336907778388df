#pragma once

#include <ATen/cuda/Atomic.cuh>
#include <ATen/native/cuda/kernels/IndexArgs.h>
#include <c10/cuda/LaunchContext.h>

namespace at::inline sconce::native::cuda {

struct IndexShape {
  IndexStep step;
  int rank;
  int index_count;
  uint32_t int32_indices;  ///< A bit per index tensor; the others are int64.
  bool wide;               ///< 2^31 elements or more.
  bool has_direct;
  bool wraps;
};

template <bool kWide>
struct IndexPosition {
  using Type = uint32_t;
};
template <>
struct IndexPosition<true> {
  using Type = int64_t;
};

/// One position of the loop.
template <IndexShape kShape, class Args>
struct IndexCursor {
  using Position = typename IndexPosition<kShape.wide>::Type;

  __device__ void seek(const Args& args, Position position) {
#pragma unroll
    for (int dim = 0; dim + 1 < kShape.rank; ++dim)
      coordinates[dim] = args.sizes[dim].peel(position);
    coordinates[kShape.rank - 1] = position;
  }

  __device__ int64_t offset(const int64_t* strides) const {
    int64_t sum = 0;
#pragma unroll
    for (int dim = 0; dim < kShape.rank; ++dim) sum += coordinates[dim] * strides[dim];
    return sum;
  }

  __device__ int64_t index(const Args& args, int k) const {
    const auto& tensor = args.indices[k];
    const int64_t at = offset(tensor.strides);
    return (kShape.int32_indices >> k & 1) != 0 ? static_cast<const int32_t*>(tensor.data)[at]
                                                : static_cast<const int64_t*>(tensor.data)[at];
  }

  static __device__ int64_t wrap(int64_t index, int64_t limit) {
    return kShape.wraps && index < 0 ? index + limit : index;
  }

  static __device__ bool in_range(int64_t index, int64_t limit) {
#ifdef SCONCE_UNCHECKED
    return true;
#else
    return static_cast<uint64_t>(wrap(index, limit)) < static_cast<uint64_t>(limit);
#endif
  }

  /// Sets `picked` to the offset in the indexed tensor. False if an index is out of range.
  __device__ bool pick(const Args& args, int64_t& picked) const {
    uint64_t sum = offset(args.indexed_strides);
    bool valid = true;
#pragma unroll
    for (int k = 0; k < kShape.index_count; ++k) {
      const int64_t value = index(args, k);
      valid &= in_range(value, args.indices[k].limit);
      sum += static_cast<uint64_t>(wrap(value, args.indices[k].limit)) * args.indices[k].step;
    }
    picked = static_cast<int64_t>(sum);
    return valid;
  }

  __device__ void report(const c10::cuda::LaunchContext& context, const Args& args) const {
#pragma unroll 1
    for (int k = 0; k < kShape.index_count; ++k) {
      const auto& tensor = args.indices[k];
      const int64_t value = index(args, k);
      if (in_range(value, tensor.limit)) continue;
      return context.fail(c10::cuda::FailureKind::Index, value, tensor.limit,
                          offset(tensor.strides), k);
    }
  }

  Position coordinates[kShape.rank];
};

/// A bad index reads as zero and writes nothing.
template <class T, class Args, IndexShape kShape>
__global__ __launch_bounds__(kIndexThreads) void index_loop(const c10::cuda::LaunchContext context,
                                                            const __grid_constant__ Args args) {
  using Cursor = IndexCursor<kShape, Args>;
  using Position = typename Cursor::Position;
  constexpr int kItems = kIndexItemsPerThread;
  constexpr IndexStep kStep = kShape.step;
  context.begin();

  T* const indexed = static_cast<T*>(args.indexed);
  T* const direct = static_cast<T*>(args.direct);
  const Position first = Position{blockIdx.x} * (kItems * kIndexThreads) + threadIdx.x;
  const auto count = static_cast<Position>(args.count);

  // Each phase issues all its loads before the next one needs any. Items past the end repeat the
  // last, so that only the stores need a test.
  Cursor cursors[kItems];
  int64_t picked[kItems];
  bool valid[kItems];
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    cursors[i].seek(args, min(first + i * kIndexThreads, count - 1));
    valid[i] = cursors[i].pick(args, picked[i]);
  }

  T factor{};
  if constexpr (sizeof(T) <= sizeof(args.factor)) memcpy(&factor, &args.factor, sizeof(T));
  T values[kItems];
#pragma unroll
  for (int i = 0; i < kItems; ++i) {
    if constexpr (kStep == IndexStep::Gather) {
      values[i] = T{};
      if (valid[i]) values[i] = indexed[picked[i]];
    } else {
      values[i] = kShape.has_direct ? direct[cursors[i].offset(args.direct_strides)] : factor;
    }
  }

  int first_bad = -1;
#pragma unroll
  for (int i = kItems - 1; i >= 0; --i) {
    if (first + i * kIndexThreads >= count) continue;
    if (!valid[i]) first_bad = i;
    if constexpr (kStep == IndexStep::Gather) {
      direct[cursors[i].offset(args.direct_strides)] = values[i];
    } else if constexpr (kStep == IndexStep::Assign) {
      if (valid[i]) indexed[picked[i]] = values[i];
    } else if constexpr (kStep == IndexStep::Add) {
      const T term = kShape.has_direct ? static_cast<T>(factor * values[i]) : values[i];
      if (valid[i]) gpuAtomicAddNoReturn(indexed + picked[i], term);
    } else if constexpr (kStep == IndexStep::Multiply) {
      if (valid[i]) gpuAtomicMul(indexed + picked[i], values[i]);
    }
  }

  if (first_bad >= 0) {
    Cursor bad;
    bad.seek(args, first + first_bad * kIndexThreads);
    bad.report(context, args);
  }
}

}  // namespace at::inline sconce::native::cuda
