#include <ATen/native/cuda/conv/Routes.h>
#include <ATen/native/cuda/matmul/ImplicitGemm.h>
#include <ATen/native/cuda/matmul/TensorMaps.h>

namespace at::inline sconce::native::cuda {

Candidates<ConvProblem> hopper_candidates(const ConvProblem& p, PlanOptions options) {
  const ConvShape& s = p.shape;
  if (!isReducedFloatingType(p.dtype) || !is_hopper() || p.pass != ConvPass::Forward ||
      !s.channels_last || s.groups != 1 || s.depth.in != 1 || !s.depth.is_pointwise() ||
      !can_gather(s.height) || !can_gather(s.width) || s.in_channels % 8 != 0 ||
      s.out_channels % 8 != 0 || !is_aligned(p)) {
    return {};
  }
  // Each tap's channels are padded to whole steps.
  if (!options.timed && 4 * s.in_channels < 3 * round_up(s.in_channels, kBoxWidth)) return {};
  return translated<ConvProblem>(
      implicit_gemm_candidates({p.dtype, s, s.in_channels, s.weight_strides().outer, s.out_channels,
                                true, p.activation}),
      [](const ConvProblem& q) {
        return ImplicitGemmAddresses{q.input, q.weight, q.bias, q.residual, q.output};
      });
}

}  // namespace at::inline sconce::native::cuda
