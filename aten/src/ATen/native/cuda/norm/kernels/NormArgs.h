#pragma once

#include <ATen/math/Normalizers.h>
#include <ATen/math/ReductionShape.h>
#include <ATen/native/cuda/common/kernels/Divider.h>

namespace at::inline sconce::native::cuda {

struct NormalizeArgs {
  const void* input;
  void* output;
  const void* weight;  ///< May be null.
  const void* bias;    ///< May be null.
  math::Lines lines;
  double epsilon;
  math::ChannelGroups groups;
  Divider by_pixels;
  void* means;
  void* inverse_deviations;
};

/// Keeps a block that holds a row within the registers that it may have.
constexpr int max_row_threads(int value_bytes_per_thread) {
  return value_bytes_per_thread <= 128 ? 1024 : 512;
}

/// With a prologue or an epilogue, whose operands need registers too.
inline constexpr int kMostStagedThreads = 512;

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

}  // namespace at::inline sconce::native::cuda
