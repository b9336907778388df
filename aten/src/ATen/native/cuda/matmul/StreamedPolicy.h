#pragma once

// How StreamedGemm.cuh takes a projection. It needs no GPU.

#include <ATen/native/cuda/matmul/ProjectionPolicy.h>
#include <ATen/native/cuda/matmul/kernels/StreamedGemmArgs.h>

namespace at::inline sconce::native::cuda {

struct StreamedVariant {
  const Expression* activation;
  ScalarType dtype;
  bool is_staged;
  uint16_t bits;
  uint16_t stage_lines;
  uint16_t warps;
};

at::cuda::jit::KernelSource kernel_source(const StreamedVariant& variant);

using StreamedPlan = ProjectionPlan<StreamedVariant, StreamedGemmArgs>;

/// None if the kernel cannot take the problem. `shared_bytes` is a multiprocessor's.
std::optional<StreamedPlan> plan_streamed(const ProjectionProblem& problem, int multiprocessors,
                                          int64_t shared_bytes);

}  // namespace at::inline sconce::native::cuda
