#pragma once

#include <ATen/cuda/Atomic.cuh>
#include <ATen/native/cuda/common/kernels/Release.cuh>
#include <ATen/native/cuda/index/kernels/BadRows.cuh>
#include <ATen/native/cuda/index/kernels/IndexArgs.h>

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

  /// The same for a position that counts only the dimensions along which an index changes.
  __device__ void seek_distinct(const Args& args, Position position) {
#pragma unroll
    for (int dim = 0; dim < kShape.rank; ++dim) {
      bool picks = false;
#pragma unroll
      for (int k = 0; k < kShape.index_count; ++k) picks |= args.indices[k].strides[dim] != 0;
      coordinates[dim] = !picks                  ? 0
                         : dim + 1 < kShape.rank ? args.sizes[dim].peel(position)
                                                 : position;
    }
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

  static __device__ bool is_bad(const Args& args, Position distinct_position) {
    IndexCursor cursor;
    cursor.seek_distinct(args, distinct_position);
    int64_t picked = 0;
    return !cursor.pick(args, picked);
  }

  /// Call it from whole warps.
  static __device__ void fail_if(bool found, const c10::cuda::LaunchContext& context,
                                 const Args& args) {
    const auto report = [&](auto* record, Position position) {
      IndexCursor bad;
      bad.seek_distinct(args, position);
      int k = 0;
      while (k + 1 < kShape.index_count && in_range(bad.index(args, k), args.indices[k].limit)) ++k;
      context.report(record, {}, c10::cuda::FailureKind::Index, bad.index(args, k),
                     args.indices[k].limit, bad.offset(args.indices[k].strides), k);
    };
    fail_with_rows<Position>(
        context, found, args.rows, [&](Position position) { return is_bad(args, position); },
        report);
  }

  Position coordinates[kShape.rank];
};

/// Hopper adds four floats with one atomic.
inline __device__ void add_scaled(float4* target, float4 terms, uint64_t factor_bits) {
  const float factor = __uint_as_float(factor_bits);
  terms = {factor * terms.x, factor * terms.y, factor * terms.z, factor * terms.w};
#if __CUDA_ARCH__ >= 900
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(target), "f"(terms.x),
               "f"(terms.y), "f"(terms.z), "f"(terms.w)
               : "memory");
#else
  gpuAtomicAddNoReturn(&target->x, terms.x);
  gpuAtomicAddNoReturn(&target->y, terms.y);
  gpuAtomicAddNoReturn(&target->z, terms.z);
  gpuAtomicAddNoReturn(&target->w, terms.w);
#endif
}

/// Moves this thread's elements. False if an index is bad: that reads the first element and writes
/// nothing.
template <class T, class Args, IndexShape kShape>
__device__ __forceinline__ bool move_elements(const c10::cuda::LaunchContext& context,
                                              const Args& args) {
  using Cursor = IndexCursor<kShape, Args>;
  using Position = typename Cursor::Position;
  constexpr int kItems = kIndexItemsPerThread;
  constexpr IndexStep kStep = kShape.step;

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
      values[i] = indexed[valid[i] ? picked[i] : 0];
    } else {
      values[i] = kShape.has_direct ? direct[cursors[i].offset(args.direct_strides)] : factor;
    }
  }

  // Asked only now, so that the answers arrive along with the data.
  if constexpr (kStep != IndexStep::Gather && kStep != IndexStep::Check) {
    if (context.is_withheld()) return true;
    if (args.checks_first &&
        __syncthreads_or(threadIdx.x < args.rows.positions && Cursor::is_bad(args, threadIdx.x))) {
      return false;
    }
  }

  bool all_valid = true;
#pragma unroll
  for (int i = kItems - 1; i >= 0; --i) {
    all_valid &= valid[i];
    // A gather may repeat a store, and with a test here the compiler would delay a load.
    if (kStep != IndexStep::Gather && first + i * kIndexThreads >= count) continue;
    if constexpr (kStep == IndexStep::Gather) {
      direct[cursors[i].offset(args.direct_strides)] = values[i];
    } else if constexpr (kStep == IndexStep::Assign) {
      if (valid[i]) indexed[picked[i]] = values[i];
    } else if constexpr (kStep == IndexStep::Add && sizeof(T) == sizeof(float4)) {
      if (valid[i]) add_scaled(indexed + picked[i], values[i], args.factor);
    } else if constexpr (kStep == IndexStep::Add) {
      const T term = kShape.has_direct ? static_cast<T>(factor * values[i]) : values[i];
      if (valid[i]) gpuAtomicAddNoReturn(indexed + picked[i], term);
    } else if constexpr (kStep == IndexStep::Multiply) {
      if (valid[i]) gpuAtomicMul(indexed + picked[i], values[i]);
    } else if constexpr (kStep == IndexStep::Maximum) {
      if (valid[i]) gpuAtomicMax(indexed + picked[i], values[i]);
    } else if constexpr (kStep == IndexStep::Minimum) {
      if (valid[i]) gpuAtomicMin(indexed + picked[i], values[i]);
    }
  }
  return all_valid;
}

/// A lookup of rows needs every thread that the card can hold, and fits in 32 registers if told to.
constexpr int most_registers(IndexShape shape) {
  const bool is_simple = shape.rank <= 2 && shape.index_count == 1 && !shape.wide;
  return shape.step == IndexStep::Gather && is_simple ? 32 : 255;
}

template <class T, class Args, IndexShape kShape>
__global__ __maxnreg__(most_registers(kShape)) void index_loop(
    const c10::cuda::LaunchContext context, const __grid_constant__ Args args) {
  context.begin();
  kShape.step == IndexStep::Check ? context.release_dependents() : release_if_small(context);
  [[maybe_unused]] const bool found = !move_elements<T, Args, kShape>(context, args);
#ifndef SCONCE_UNCHECKED
  IndexCursor<kShape, Args>::fail_if(found, context, args);
#endif
}

}  // namespace at::inline sconce::native::cuda
