#include <ATen/native/cuda/matmul/ImplicitGemm.h>
#include <ATen/native/cuda/matmul/Routes.h>
#include <ATen/native/cuda/matmul/TensorMaps.h>

namespace at::inline sconce::native::cuda {
namespace {

// cuBLASLt is hard to beat until the activation would cost it a second pass, or a result's rows are
// unaligned, which takes it off wgmma, or the product is short.
bool should_beat_cublaslt(const GemmProblem& p, bool aligned_out) {
  if (!cublaslt_takes(p.activation)) return true;
  return aligned_out ? is_short(p) : p.m * p.n >= (1 << 18);
}

}  // namespace

bool is_short(const GemmProblem& p) {
  constexpr int64_t kMostShortRows = 128;
  constexpr int64_t kMostShortWeights = 3 << 20;  // Level with cuBLASLt at 4 million, on an H200.
  return p.m <= kMostShortRows && p.n * p.k <= kMostShortWeights;
}

Candidates<GemmProblem> hopper_candidates(const GemmProblem& p, PlanOptions options) {
  if (!isReducedFloatingType(p.dtype) || !is_hopper() || p.batch != 1 || p.a.column_major ||
      !p.b.column_major || !p.alpha.equal(1) || p.k % 8 != 0 || alignment_of(p.a, p.dtype) != 16 ||
      alignment_of(p.b, p.dtype) != 16) {
    return {};
  }
  const bool aligned_out =
      p.n % 8 == 0 && alignment_of(p.out, p.dtype) == 16 && common_alignment(p.bias) == 16;
  if (p.addend.data != nullptr &&
      !(aligned_out && p.beta.equal(1) && p.addend.line_stride == p.out.line_stride &&
        alignment_of(p.addend, p.dtype) == 16)) {
    return {};
  }
  if (!options.timed && !should_beat_cublaslt(p, aligned_out)) return {};
  const ConvShape shape{.batch = p.m, .in_channels = p.k, .out_channels = p.n};
  return translated<GemmProblem>(
      implicit_gemm_candidates({p.dtype, shape, p.a.line_stride, p.b.line_stride, p.out.line_stride,
                                aligned_out, p.activation, p.addend.data != nullptr},
                               options),
      [](const GemmProblem& q) {
        return ImplicitGemmAddresses{q.a.data, q.b.data, q.bias, q.addend.data, q.out.data};
      });
}

}  // namespace at::inline sconce::native::cuda
