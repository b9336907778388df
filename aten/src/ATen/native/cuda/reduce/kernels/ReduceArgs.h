#pragma once

#include <ATen/math/Reducers.h>
#include <ATen/math/ReductionShape.h>

namespace at::inline sconce::native::cuda {

struct ReduceArgs {
  const void* input;
  void* result;         ///< May be null.
  void* second_result;  ///< May be null.
  /// If not null, each block stores its state here, as [share][outer][inner], and no result.
  void* partials;
  math::ReductionShape shape;
  math::Finish finish;
  int32_t length_lanes_log2;  ///< Rows: threadIdx.x's low bits go along a run, the rest across.
  int64_t extra_columns;      ///< Columns: so many of them have one more row.
};

/// How many loads a thread issues before it uses the first.
constexpr int loads_in_flight(int vector_bytes) { return vector_bytes >= 16 ? 4 : 8; }

/// What a thread of the largest block has room for, of the operands of a prologue.
inline constexpr int kMostPendingBytes = 128;

/// Keeps a block's states within the registers and the 48 KiB of shared memory that it may have.
constexpr int max_column_threads(int state_bytes_per_thread) {
  return state_bytes_per_thread <= 32 ? 1024 : 256;
}

struct ScanArgs {
  const void* input;
  void* output;  ///< Null to find only the totals.
  /// [outer][chunk][inner]. Written if there is no output; otherwise, if not null, read as those
  /// up to each chunk's end.
  void* totals;
  math::Lines lines;
  int64_t chunk;  ///< How much of a line one block covers.
};

inline constexpr int kScanThreads = 256;
inline constexpr int kScanItemsPerThread = 8;

}  // namespace at::inline sconce::native::cuda
