#include <ATen/native/cuda/conv/Routes.h>
#include <ATen/native/cuda/matmul/TensorMaps.h>

namespace at::inline sconce::native::cuda {

std::optional<ImplicitGemmLayout> hopper_layout(const ConvProblem& p) {
  const ConvShape& s = p.shape;
  if (!isReducedFloatingType(p.dtype) || !is_hopper() || p.pass != ConvPass::Forward ||
      !s.channels_last || s.groups != 1 || s.depth.in != 1 || !s.depth.is_pointwise() ||
      !can_gather(s.height) || !can_gather(s.width) || s.in_channels % 8 != 0 ||
      s.out_channels % 8 != 0 || !is_aligned(p)) {
    return std::nullopt;
  }
  return ImplicitGemmLayout{p.dtype,        s,    s.in_channels, s.weight_strides().outer,
                            s.out_channels, true, p.activation,  p.residual != nullptr};
}

Candidates<ConvProblem> hopper_candidates(const ConvProblem& p, PlanOptions options) {
  const std::optional<ImplicitGemmLayout> layout = hopper_layout(p);
  if (!layout || !(options.timed || should_beat_library(*layout))) return {};
  return translated<ConvProblem>(
      implicit_gemm_candidates(*layout, options), [](const ConvProblem& q) {
        return ImplicitGemmAddresses{q.input, q.weight, q.bias, q.residual, q.output};
      });
}

}  // namespace at::inline sconce::native::cuda
