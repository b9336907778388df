#pragma once

#include <ATen/native/cuda/common/Card.h>
#include <ATen/native/cuda/pool/Lanes.h>
#include <ATen/native/pool/PoolProblem.h>

namespace at::inline sconce::native::cuda {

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

/// For one or three pooled axes, and for any pooling with indices.
struct VolumePoolVariant {
  PoolOp op;
  ScalarType type;
  Lanes lanes;
  bool locates;
  bool wide_index;
};

struct VolumePoolPlan {
  VolumePoolVariant variant;
  LaunchConfig config;  ///< blockDim.x threads share each window.
};

VolumePoolPlan plan_volume_pooling(const PoolProblem& problem, const Card& card);
KernelSource kernel_source(const VolumePoolVariant& variant);

}  // namespace at::inline sconce::native::cuda
