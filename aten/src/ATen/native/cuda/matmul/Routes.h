#pragma once

// Every route's candidates. A candidate uses no address of the problem that it was listed for.

#include <ATen/native/conv/ConvProblem.h>
#include <ATen/native/cuda/plan/Route.h>
#include <ATen/native/matmul/GemmProblem.h>

namespace at::inline sconce::native::cuda {

/// In the order that a plan tries them. They refer to `problem`.
std::vector<Route> routes_for(const GemmProblem& problem);
std::vector<Route> routes_for(const ConvProblem& problem);

Candidates cublaslt_candidates(const GemmProblem& problem, PlanOptions options);
Candidates cudnn_candidates(const ConvProblem& problem, PlanOptions options);

/// Sconce's own kernels for the 16-bit formats. All but the first two need Hopper.
Candidates small_candidates(const GemmProblem& problem, PlanOptions options);
Candidates skinny_candidates(const GemmProblem& problem, PlanOptions options);
Candidates hopper_candidates(const GemmProblem& problem, PlanOptions options);
Candidates hopper_candidates(const ConvProblem& problem, PlanOptions options);
Candidates few_channels_candidates(const ConvProblem& problem, PlanOptions options);

/// These restate the problem as an easier one, which gets a plan of its own.
Candidates aligned_candidates(const GemmProblem& problem, PlanOptions options);
Candidates aligned_candidates(const ConvProblem& problem, PlanOptions options);
Candidates padded_candidates(const GemmProblem& problem, PlanOptions options);
Candidates padded_candidates(const ConvProblem& problem, PlanOptions options);
Candidates unfused_candidates(const GemmProblem& problem, PlanOptions options);
Candidates unfused_candidates(const ConvProblem& problem, PlanOptions options);

/// A slow kernel that takes any dtype and size.
Candidates generic_candidates(const GemmProblem& problem, PlanOptions options);
Candidates generic_candidates(const ConvProblem& problem, PlanOptions options);

inline bool is_aligned(const ConvProblem& p) {
  return common_alignment(p.input, p.weight, p.output, p.bias, p.residual) == 16;
}

/// Of the address and strides, in bytes.
inline int64_t alignment_of(const Matrix& matrix, ScalarType dtype) {
  return common_alignment(matrix.data, matrix.line_stride * elementSize(dtype),
                          matrix.batch_stride * elementSize(dtype));
}

}  // namespace at::inline sconce::native::cuda
