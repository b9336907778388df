#include <ATen/native/common/Allocate.h>
#include <ATen/native/cuda/conv/OperandViews.h>
#include <ATen/native/cuda/conv/Routes.h>

namespace at::inline sconce::native::cuda {
namespace {

void run_interleaved(const PlanarInputProblem& p) {
  ConvProblem planar = p.rest;
  planar.shape.channels_last = false;
  const Tensor input = input_view(planar).contiguous(MemoryFormat::ChannelsLast);
  ConvProblem interleaved = p.rest;
  interleaved.input = raw_data(input);
  run(interleaved);
}

Candidates<PlanarInputProblem> interleaved_candidates(const PlanarInputProblem& /*p*/,
                                                      PlanOptions /*options*/) {
  return only<PlanarInputProblem>("by a copy", run_interleaved);
}

}  // namespace

template <>
struct Planning<PlanarInputProblem> {
  using Rest = Planning<ConvProblem>;

  static constexpr char kKind[] = "convolution of planes";
  static constexpr std::string_view kVendorRoute = "interleaved";

  static PlanKey::Words key(const PlanarInputProblem& p) { return Rest::key(p.rest); }
  static PlanOptions options(const PlanarInputProblem& p) { return Rest::options(p.rest); }
  static std::span<const Route<PlanarInputProblem>> routes() {
    static constexpr Route<PlanarInputProblem> kRoutes[] = {
        {"few-channels", few_planes_candidates}, {"interleaved", interleaved_candidates}};
    return kRoutes;
  }
  static void rehearse(const PlanarInputProblem& p, bool start_library) {
    const ConvShape& s = p.rest.shape;
    at::empty({s.batch, s.in_channels, s.in_pixels(), 1}, at::device(kMeta).dtype(p.rest.dtype))
        .contiguous(MemoryFormat::ChannelsLast);
    start_library ? run(p.rest) : Rest::rehearse(p.rest, false);
  }
  static PlanarInputProblem trial(const PlanarInputProblem& p, DataPtr& /*scratch*/) { return p; }
};

void run(const PlanarInputProblem& problem) { Planner<PlanarInputProblem>::run(problem); }

}  // namespace at::inline sconce::native::cuda
