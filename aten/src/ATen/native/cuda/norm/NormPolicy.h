#pragma once

#include <ATen/native/cuda/common/Card.h>
#include <ATen/native/cuda/common/EndTypes.h>
#include <ATen/native/norm/NormProblem.h>

namespace at::inline sconce::native::cuda {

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
  ScalarType statistic = ScalarType::Undefined;
};

struct NormalizePlan {
  NormalizeVariant variant;
  LaunchConfig config;
};

NormalizePlan plan_normalization(const NormalizeProblem& problem, const Card& card);
std::vector<NormalizeVariant> companions(const NormalizeVariant& general);
KernelSource kernel_source(const NormalizeVariant& variant);
KernelSource kernel_source(const NormalizeVariant& variant, EndTypes ends);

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
std::vector<StandardizeVariant> companions(const StandardizeVariant& general);
KernelSource kernel_source(const StandardizeVariant& variant);
/// Its input is always in memory.
KernelSource kernel_source(const StandardizeVariant& variant, EndTypes ends);

}  // namespace at::inline sconce::native::cuda
