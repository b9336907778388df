#include <ATen/native/cuda/conv/Routes.h>
#include <ATen/native/cuda/matmul/HopperTuning.h>
#include <ATen/native/cuda/matmul/ImplicitGemm.h>
#include <ATen/native/cuda/matmul/TensorMaps.h>

namespace at::inline sconce::native::cuda {
namespace {

// Estimates are off by about this much, and the library gets the benefit of the doubt.
constexpr double kEstimateMargin = 1.1;

bool should_beat_library(const ConvProblem& p) {
  const int multiprocessors = c10::cuda::device_properties().multiProcessorCount;
  const Cost own = rank_hopper_variants(p.shape, p.activation, true, multiprocessors)[0].cost;
  return kEstimateMargin * own.microseconds() <
         library_cost(p.shape, p.activation, multiprocessors).microseconds();
}

}  // namespace

Candidates<ConvProblem> hopper_candidates(const ConvProblem& p, PlanOptions options) {
  const ConvShape& s = p.shape;
  if (!isReducedFloatingType(p.dtype) || !is_hopper() || p.pass != ConvPass::Forward ||
      !s.channels_last || s.groups != 1 || s.depth.in != 1 || !s.depth.is_pointwise() ||
      !can_gather(s.height) || !can_gather(s.width) || s.in_channels % 8 != 0 ||
      s.out_channels % 8 != 0 || !is_aligned(p)) {
    return {};
  }
  if (!options.timed && !should_beat_library(p)) return {};
  return translated<ConvProblem>(
      implicit_gemm_candidates({p.dtype, s, s.in_channels, s.weight_strides().outer, s.out_channels,
                                true, p.activation, p.residual != nullptr},
                               options),
      [](const ConvProblem& q) {
        return ImplicitGemmAddresses{q.input, q.weight, q.bias, q.residual, q.output};
      });
}

}  // namespace at::inline sconce::native::cuda
