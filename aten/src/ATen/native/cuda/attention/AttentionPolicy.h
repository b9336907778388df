#pragma once

#include <ATen/native/attention/AttentionProblem.h>
#include <ATen/native/cuda/attention/kernels/AttentionArgs.h>
#include <ATen/native/cuda/common/Card.h>

#include <optional>

namespace at::inline sconce::native::cuda {

enum class AttentionKernel : uint8_t { Plain, Mma, Hopper, Survey, Merge, Decode, AppendAndDecode };

/// No length is part of it.
struct AttentionVariant {
  AttentionKernel kernel;
  ScalarType dtype = ScalarType::Undefined;
  ScalarType mask = ScalarType::Undefined;
  bool aligned = false;
  uint16_t rows = 0;
  uint16_t head_size = 0;
  uint16_t value_size = 0;
};

KernelSource kernel_source(const AttentionVariant& variant);

struct AttentionCard : Card {
  bool is_hopper;
  int64_t shared_bytes;  ///< Of a multiprocessor.
};

struct AttentionLaunch {
  AttentionVariant variant;
  LaunchConfig config;
};

struct AttentionPlan {
  AttentionArgs args;  ///< Without its workspaces.
  std::optional<AttentionLaunch> survey;
  AttentionLaunch main;
  std::optional<AttentionLaunch> merge;
  int64_t list_bytes = 0;
  int64_t partial_bytes = 0;
};

/// Whether the queries, keys and values, which are in 16 bits, have rows of aligned vectors.
bool has_aligned_rows(const AttentionProblem& problem);

AttentionPlan plan_attention(const AttentionProblem& problem, const AttentionCard& card);

/// Every kernel that a problem like this one may need at other lengths.
SmallVector<AttentionVariant, 5> variants_for_any_length(const AttentionProblem& problem,
                                                         const AttentionCard& card);

}  // namespace at::inline sconce::native::cuda
