#pragma once

#include <ATen/native/conv/ConvProblem.h>
#include <ATen/native/cuda/matmul/ImplicitGemm.h>
#include <ATen/native/cuda/plan/Planner.h>

namespace at::inline sconce::native::cuda {

template <>
struct Planning<ConvProblem> {
  static constexpr char kKind[] = "convolution";
  static PlanKey::Words key(const ConvProblem& p);
  static PlanOptions options(const ConvProblem& p);
  static std::span<const Route<ConvProblem>> routes();
  static constexpr std::string_view kVendorRoute = "cudnn";
  static void rehearse(const ConvProblem& p, bool start_library);
  static ConvProblem trial(const ConvProblem& p, DataPtr& scratch);
};

Candidates<ConvProblem> cudnn_candidates(const ConvProblem& problem, PlanOptions options);

Candidates<ConvProblem> depthwise_candidates(const ConvProblem& problem, PlanOptions options);

/// These run as products.
Candidates<ConvProblem> pointwise_candidates(const ConvProblem& problem, PlanOptions options);
Candidates<ConvProblem> patch_candidates(const ConvProblem& problem, PlanOptions options);

/// Sconce's own kernels for the 16-bit formats on Hopper.
std::optional<ImplicitGemmLayout> hopper_layout(const ConvProblem& problem);
Candidates<ConvProblem> hopper_candidates(const ConvProblem& problem, PlanOptions options);
Candidates<ConvProblem> few_channels_candidates(const ConvProblem& problem, PlanOptions options);
Candidates<PlanarInputProblem> few_planes_candidates(const PlanarInputProblem& problem,
                                                     PlanOptions options);

/// These restate the problem as an easier one, which gets a plan of its own.
Candidates<ConvProblem> aligned_candidates(const ConvProblem& problem, PlanOptions options);
Candidates<ConvProblem> padded_candidates(const ConvProblem& problem, PlanOptions options);
Candidates<ConvProblem> unfused_candidates(const ConvProblem& problem, PlanOptions options);

/// A slow kernel that takes any dtype and size.
Candidates<ConvProblem> generic_candidates(const ConvProblem& problem, PlanOptions options);

inline bool is_aligned(const ConvProblem& p) {
  return common_alignment(p.input, p.weight, p.output, p.bias, p.residual) == 16;
}

}  // namespace at::inline sconce::native::cuda
