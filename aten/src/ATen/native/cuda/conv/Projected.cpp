#include <ATen/native/conv/ProjectedProblem.h>
#include <ATen/native/cuda/conv/Routes.h>
#include <ATen/native/cuda/plan/Workspace.h>

namespace at::inline sconce::native::cuda {
namespace {

// The projection never goes to memory and back.
Candidates<ProjectedProblem> one_sum_candidates(const ProjectedProblem& p, PlanOptions options) {
  std::optional<ImplicitGemmLayout> layout = hopper_layout(p.main);
  if (!layout || !hopper_layout(p.projection)) return {};
  layout->projection = p.projection.shape;
  if (!options.timed && !should_beat_library(*layout)) return {};
  return translated<ProjectedProblem>(
      implicit_gemm_candidates(*layout, options), [](const ProjectedProblem& q) {
        return ImplicitGemmAddresses{q.main.input,  q.main.weight,      q.main.bias,        nullptr,
                                     q.main.output, q.projection.input, q.projection.weight};
      });
}

void run_apart(const ProjectedProblem& p) {
  const DataPtr residual = allocate_workspace(p.main.result().count * elementSize(p.main.dtype));
  ProjectedProblem parts = p;
  parts.projection.output = parts.main.residual = residual.get();
  run(parts.projection);
  run(parts.main);
}

Candidates<ProjectedProblem> apart_candidates(const ProjectedProblem& /*p*/,
                                              PlanOptions /*options*/) {
  return only<ProjectedProblem>("in turn", run_apart);
}

}  // namespace

template <>
struct Planning<ProjectedProblem> {
  static constexpr char kKind[] = "projected convolution";
  static constexpr std::string_view kVendorRoute = "apart";

  // The projection's words take the place of the depth's, which are always the same.
  static PlanKey::Words key(const ProjectedProblem& p) {
    const ConvShape& s = p.projection.shape;
    ConvProblem both = p.main;
    both.shape.depth = {.in = s.in_channels,
                        .out = common_alignment(p.projection.input, p.projection.weight),
                        .filter = s.height.in,
                        .stride = s.height.stride,
                        .padding = s.width.in,
                        .dilation = s.width.stride};
    return Planning<ConvProblem>::key(both);
  }
  static PlanOptions options(const ProjectedProblem& p) {
    return Planning<ConvProblem>::options(p.main);
  }
  static std::span<const Route<ProjectedProblem>> routes() {
    static constexpr Route<ProjectedProblem> kRoutes[] = {{"hopper", one_sum_candidates},
                                                          {"apart", apart_candidates}};
    return kRoutes;
  }
  static void rehearse(const ProjectedProblem& p, bool start_library) {
    if (!start_library) return Planning<ConvProblem>::rehearse(p.main, false);
    ConvProblem with_residual = p.main;
    with_residual.residual = p.main.output;
    run(p.projection);
    run(with_residual);
  }
  static ProjectedProblem trial(const ProjectedProblem& p, DataPtr& /*scratch*/) { return p; }
};

void run(const ProjectedProblem& problem) { Planner<ProjectedProblem>::run(problem); }

}  // namespace at::inline sconce::native::cuda
