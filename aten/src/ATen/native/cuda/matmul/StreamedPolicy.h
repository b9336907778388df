#pragma once

// How StreamedGemm.cuh takes a projection. It needs no GPU.

#include <ATen/cuda/jit/Compiler.h>
#include <ATen/math/Computation.h>
#include <ATen/native/cuda/matmul/kernels/StreamedGemmArgs.h>
#include <ATen/native/matmul/ProjectionProblem.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>

namespace at::inline sconce::native::cuda {

inline constexpr int64_t kMostStreamedRows = 16;

struct StreamedVariant {
  const Expression* activation;
  ScalarType dtype;
  bool is_staged;
  uint16_t bits;
  uint16_t octets;
  uint16_t stage_lines;
};

at::cuda::jit::KernelSource kernel_source(const StreamedVariant& variant);

struct StreamedPlan {
  StreamedVariant variant;
  c10::cuda::LaunchConfig config;
  StreamedGemmArgs args;  ///< Without its maps.
};

/// None if the kernel cannot take the problem. `shared_bytes` is a multiprocessor's.
std::optional<StreamedPlan> plan_streamed(const ProjectionProblem& problem, int multiprocessors,
                                          int64_t shared_bytes);

}  // namespace at::inline sconce::native::cuda
