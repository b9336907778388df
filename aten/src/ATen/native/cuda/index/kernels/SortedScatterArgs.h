#pragma once

#include <ATen/native/cuda/common/kernels/Divider.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kScatterThreads = 256;
inline constexpr int kMaxScatterDims = 16;
inline constexpr int kMaxScatterIndices = 16;
/// This many sorted picks of one target are totalled ahead, which shortens its thread's walk.
inline constexpr int kPicksPerBlock = 128;

/// Some of the loop's dimensions, innermost first.
struct ScatterDims {
  int64_t count;
  int rank;
  Divider sizes[kMaxScatterDims];
  int64_t indexed_strides[kMaxScatterDims];
  int64_t direct_strides[kMaxScatterDims];
};

struct LocateArgs {
  struct Index {
    const void* data;
    bool is_int32;
    int64_t limit;
    int64_t step;
    int64_t strides[kMaxScatterDims];
  };

  void* targets;  ///< Each pick's offset into the indexed tensor, or -1 if an index is bad.
  ScatterDims picks;
  bool wraps;
  int index_count;
  Index indices[kMaxScatterIndices];
};

struct SortedScatterArgs {
  void* indexed;
  const void* direct;  ///< If null, `factor` stands for each of its elements.
  double factor;
  const void* targets;   ///< Sorted...
  const int64_t* order;  ///< ...and the pick that each belongs to.
  void* block_totals;    ///< [block][element of the slice], or null.
  ScatterDims picks;
  ScatterDims slice;
};

}  // namespace at::inline sconce::native::cuda
