#pragma once

// What the policies of a projection's kernels share.

#include <ATen/math/Computation.h>
#include <ATen/native/cuda/common/Card.h>
#include <ATen/native/cuda/matmul/kernels/ProjectionArgs.h>
#include <ATen/native/matmul/ProjectionProblem.h>

namespace at::inline sconce::native::cuda {

template <class Variant, class Args>
struct ProjectionPlan {
  Variant variant;
  c10::cuda::LaunchConfig config;
  Args args;  ///< Without its maps.
};

/// Whether the copy engine can bring both factors, and a kernel's offsets fit 32 bits.
bool is_projectable(const ProjectionProblem& problem);

/// All but the maps, the stages and what is upcoming.
ProjectionArgs projection_args(const ProjectionProblem& problem, int half_rows);

/// One block for each multiprocessor, which has `shared_bytes`. Shares out what is upcoming.
c10::cuda::LaunchConfig spread_out(const ProjectionProblem& problem, ProjectionArgs& args,
                                   c10::cuda::LaunchConfig config, int64_t shared_bytes);

}  // namespace at::inline sconce::native::cuda
