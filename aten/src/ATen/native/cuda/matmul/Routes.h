#pragma once

#include <ATen/native/cuda/plan/Planner.h>
#include <ATen/native/matmul/GemmProblem.h>

namespace at::inline sconce::native::cuda {

template <>
struct Planning<GemmProblem> {
  static constexpr char kKind[] = "product";
  static PlanKey::Words key(const GemmProblem& p);
  static PlanOptions options(const GemmProblem& p);
  static std::span<const Route<GemmProblem>> routes();
  static constexpr std::string_view kVendorRoute = "cublaslt";
  static void rehearse(const GemmProblem& p, bool start_library);
  static GemmProblem trial(const GemmProblem& p, DataPtr& scratch);
};

bool cublaslt_takes(const Expression* activation);
Candidates<GemmProblem> cublaslt_candidates(const GemmProblem& problem, PlanOptions options);

/// So short that its start counts. Sconce's kernels for those fetch their weights while the one
/// before runs, and split a sum with no second kernel.
bool is_short(const GemmProblem& problem);

/// Sconce's own kernels for the 16-bit formats.
Candidates<GemmProblem> small_candidates(const GemmProblem& problem, PlanOptions options);
Candidates<GemmProblem> skinny_candidates(const GemmProblem& problem, PlanOptions options);
Candidates<GemmProblem> hopper_candidates(const GemmProblem& problem, PlanOptions options);

/// These restate the problem as an easier one, which gets a plan of its own.
Candidates<GemmProblem> aligned_candidates(const GemmProblem& problem, PlanOptions options);
Candidates<GemmProblem> padded_candidates(const GemmProblem& problem, PlanOptions options);
Candidates<GemmProblem> unfused_candidates(const GemmProblem& problem, PlanOptions options);

/// A slow kernel that takes any dtype and size.
Candidates<GemmProblem> generic_candidates(const GemmProblem& problem, PlanOptions options);

/// Of the address and strides, in bytes.
inline int64_t alignment_of(const Matrix& matrix, ScalarType dtype) {
  return common_alignment(matrix.data, matrix.line_stride * elementSize(dtype),
                          matrix.batch_stride * elementSize(dtype));
}

}  // namespace at::inline sconce::native::cuda
