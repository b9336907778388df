#pragma once

// How DecodeAttention.cuh takes attention of one query for each head.

#include <ATen/native/attention/AppendToCache.h>
#include <ATen/native/cuda/attention/AttentionPolicy.h>
#include <ATen/native/cuda/attention/kernels/DecodeArgs.h>

namespace at::inline sconce::native::cuda {

struct DecodePlan {
  AttentionVariant variant;
  LaunchConfig config;
  DecodeArgs args;
};

/// None if the kernel could not take a problem like this one at any length.
std::optional<AttentionVariant> decode_variant(const AttentionProblem& problem,
                                               const AttentionCard& card);

/// None if it cannot take the problem, or would leave most of the card idle for long.
std::optional<DecodePlan> plan_decode(const AttentionProblem& problem, const AttentionCard& card);
std::optional<DecodePlan> plan_decode(const CachedAttentionProblem& problem,
                                      const AttentionCard& card);

}  // namespace at::inline sconce::native::cuda
