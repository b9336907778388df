#pragma once

// Which kernel runs a reduction, scan, sort, normalisation or pooling, and on what grid. These are
// pure functions of the problem and the card.

#include <ATen/cuda/jit/Compiler.h>
#include <ATen/native/reduce/ReductionProblem.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>

namespace at::inline sconce::native::cuda {

using at::cuda::jit::KernelSource;
using c10::cuda::LaunchConfig;

struct Card {
  int64_t multiprocessors;
  bool has_clusters;  ///< Compute capability 9, which also brings dependent launch.
};

struct ReduceVariant {
  ReduceOp op;
  ScalarType input;  ///< Undefined for the partial states of an earlier launch.
  ScalarType value;
  ScalarType result;
  uint8_t width;
  bool along_rows;
  bool wide_index = false;  ///< Along rows only.
  uint8_t group = 0;        ///< The threads of a warp that share a row.
};

struct ReducePlan {
  ReduceVariant variant;
  LaunchConfig config;
  math::ReductionShape shape;
  int32_t length_lanes_log2 = 0;
  int64_t extra_columns = 0;
  int64_t partials_per_result = 0;  ///< If not 0, plan_merge() gives a second launch.
};

ReducePlan plan_reduction(const ReductionProblem& problem, const Card& card);
ReducePlan plan_merge(const ReductionProblem& problem, const ReducePlan& first, const Card& card);
int64_t state_bytes(const ReduceVariant& variant);
KernelSource kernel_source(const ReduceVariant& variant);

enum class NormalizeSkeleton : uint8_t { HeldRows, LongRows, Columns };

struct NormalizeVariant {
  NormalizeOp op;
  NormalizeSkeleton skeleton;
  ScalarType input;
  ScalarType result;
  ScalarType parameter;
  uint8_t width;
  uint8_t vectors = 0;
  uint8_t group = 0;  ///< The threads of a warp that share a row.
  bool aligned = false;
  bool clustered = false;
  bool weighted = false;
  bool biased = false;
};

struct NormalizePlan {
  NormalizeVariant variant;
  LaunchConfig config;
};

NormalizePlan plan_normalization(const NormalizeProblem& problem, const Card& card);
KernelSource kernel_source(const NormalizeVariant& variant);

struct StandardizeVariant {
  ScalarType type;
  ScalarType statistic;
  ScalarType parameter;
  uint8_t width;
  bool channels_last;
};

struct StandardizePlan {
  StandardizeVariant variant;
  LaunchConfig config;
  int64_t pieces;  ///< How many threads share the pixels of an image's channel.
};

StandardizePlan plan_standardization(const StandardizeProblem& problem, const Card& card);
KernelSource kernel_source(const StandardizeVariant& variant);

struct PoolVariant {
  PoolOp op;
  ScalarType type;
  uint8_t width;
  uint8_t unrolled_side;  ///< Of a small square window; otherwise 0.
  bool wide_index;
};

struct PoolPlan {
  PoolVariant variant;
  LaunchConfig config;
  int64_t row_groups;  ///< Of blockDim.y rows, in each image.
};

PoolPlan plan_pooling(const PoolProblem& problem, const Card& card);
KernelSource kernel_source(const PoolVariant& variant);

struct ScanVariant {
  ScalarType input;
  ScalarType value;
  ScalarType result;
  uint8_t width;
};

struct ScanPlan {
  ScanVariant variant;
  LaunchConfig config;  ///< With more than one chunk along y, their totals are needed first.
  int64_t chunk;
};

ScanPlan plan_scan(const ScanProblem& problem, const Card& card);
KernelSource kernel_source(const ScanVariant& variant);

struct SortVariant {
  ScalarType type;
  bool wide_entries;
  bool merges;
};

KernelSource kernel_source(const SortVariant& variant);

}  // namespace at::inline sconce::native::cuda
