#pragma once

// How SwappedGemm.cuh takes a projection. It needs no GPU.

#include <ATen/native/cuda/matmul/ProjectionPolicy.h>
#include <ATen/native/cuda/matmul/kernels/SwappedGemmArgs.h>

#include <array>

namespace at::inline sconce::native::cuda {

inline constexpr int64_t kMostSwappedRows = 64;

struct SwappedVariant {
  const Expression* activation;
  ScalarType dtype;
  uint8_t bits;
  uint16_t rows;
  uint32_t padding = 0;
};

at::cuda::jit::KernelSource kernel_source(const SwappedVariant& variant);

/// None if the kernel cannot take the problem, or an ordinary product is quicker.
std::optional<SwappedVariant> swapped_variant(const ProjectionProblem& problem);

/// How many clusters of 1 to 8 blocks a card runs at once, with one block on a multiprocessor.
using ClusterCounts = std::array<int, 8>;

using SwappedPlan = ProjectionPlan<SwappedVariant, SwappedGemmArgs>;

/// `shared_bytes` is a multiprocessor's.
SwappedPlan plan_swapped(const ProjectionProblem& problem, const SwappedVariant& variant,
                         const ClusterCounts& clusters, int64_t shared_bytes);

}  // namespace at::inline sconce::native::cuda
