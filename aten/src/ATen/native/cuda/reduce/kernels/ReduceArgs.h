#pragma once

#include <ATen/math/Normalizers.h>
#include <ATen/math/Pooling.h>
#include <ATen/math/ReductionShape.h>
#include <ATen/native/cuda/common/kernels/Divider.h>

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

struct NormalizeArgs {
  const void* input;
  void* output;
  const void* weight;  ///< May be null.
  const void* bias;    ///< May be null.
  math::Lines lines;
  double epsilon;
};

/// How many loads a thread issues before it uses the first.
constexpr int loads_in_flight(int vector_bytes) { return vector_bytes >= 16 ? 4 : 8; }

/// Keeps a block's states within the registers and the 48 KiB of shared memory that it may have.
constexpr int max_column_threads(int state_bytes_per_thread) {
  return state_bytes_per_thread <= 32 ? 1024 : 256;
}

/// The same for a block that holds a row.
constexpr int max_row_threads(int value_bytes_per_thread) {
  return value_bytes_per_thread <= 128 ? 1024 : 512;
}

inline constexpr int kLargestCluster = 8;

struct StandardizeArgs {
  const void* input;
  void* output;
  int64_t images;
  int64_t channels;
  int64_t pixels;
  int64_t pieces;
  math::ChannelParameters parameters;
};

inline constexpr int kStandardizeVectors = 8;

struct PoolArgs {
  const void* input;
  void* output;
  math::PoolShape shape;
  Divider by_channel_vectors;
  Divider by_width;
  Divider by_row_groups;
};

struct ScanArgs {
  const void* input;
  void* output;  ///< Null to find only the totals.
  /// [outer][chunk][inner]. Written if there is no output; otherwise, if not null, read as the sums
  /// up to each chunk's end.
  void* totals;
  math::Lines lines;
  int64_t chunk;  ///< How much of a line one block covers.
};

inline constexpr int kScanThreads = 256;
inline constexpr int kScanItemsPerThread = 8;

}  // namespace at::inline sconce::native::cuda
