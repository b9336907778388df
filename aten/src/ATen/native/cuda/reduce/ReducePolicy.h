#pragma once

#include <ATen/native/cuda/common/Card.h>
#include <ATen/native/cuda/common/EndTypes.h>
#include <ATen/native/reduce/ReductionProblem.h>

namespace at::inline sconce::native::cuda {

struct ReduceVariant {
  ReduceOp op;
  ScalarType input;  ///< Undefined for the partial states of an earlier launch.
  ScalarType value;
  ScalarType result;
  uint8_t width;
  bool along_rows;
  bool wide_index = false;  ///< Along rows only.
  uint8_t group = 0;        ///< The threads of a warp that share a row.
  math::Term term = math::Term::Itself;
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
std::vector<ReduceVariant> companions(const ReduceVariant& general);
KernelSource kernel_source(const ReduceVariant& variant);
/// Its result is always in memory.
KernelSource kernel_source(const ReduceVariant& variant, EndTypes ends);

struct ScanVariant {
  ScalarType input;
  ScalarType value;
  ScalarType result;
  uint8_t width;
  ReduceOp op = ReduceOp::Sum;
};

struct ScanPlan {
  ScanVariant variant;
  LaunchConfig config;  ///< With more than one chunk along y, their totals are needed first.
  int64_t chunk;
};

ScanPlan plan_scan(const ScanProblem& problem, const Card& card);
std::vector<ScanVariant> companions(const ScanVariant& general);
KernelSource kernel_source(const ScanVariant& variant);

}  // namespace at::inline sconce::native::cuda
