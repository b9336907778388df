#include <ATen/cuda/jit/Kernel.h>
#include <ATen/native/cuda/matmul/KernelSources.h>
#include <ATen/native/cuda/matmul/Routes.h>
#include <ATen/native/cuda/matmul/kernels/SkinnyGemmArgs.h>
#include <c10/cuda/CUDAFunctions.h>

#include <fmt/format.h>

namespace at::inline sconce::native::cuda {
namespace {

constexpr int kMostRows = 16;

Runner<GemmProblem> build(ScalarType dtype, const Expression* activation, int rows,
                          unsigned warps) {
  return Runner<GemmProblem>([=, kernel = load(skinny_source(dtype, activation, rows, warps))](
                                 const GemmProblem& p) {
    const auto bits = [](void* data) { return static_cast<unsigned short*>(data); };
    const SkinnyGemmArgs args{.input = bits(p.a.data),
                              .weight = bits(p.b.data),
                              .bias = bits(p.bias),
                              .out = bits(p.out.data),
                              .input_stride = p.a.line_stride,
                              .weight_stride = p.b.line_stride,
                              .out_stride = p.out.line_stride,
                              .rows = rows,
                              .columns = static_cast<int>(p.n),
                              .depth = static_cast<int>(p.k)};
    const auto blocks = static_cast<unsigned>(ceil_div(p.n, kSkinnyColumns));
    c10::cuda::launch(*kernel, {.grid = {blocks}, .block = {32 * warps}, .dependent = true}, args);
  });
}

}  // namespace

Candidates<GemmProblem> skinny_candidates(const GemmProblem& p, PlanOptions options) {
  const bool applies = isReducedFloatingType(p.dtype) &&
                       c10::cuda::device_properties().major >= 8 && p.batch == 1 &&
                       p.m <= kMostRows && p.k % 8 == 0 && !p.a.column_major && p.b.column_major &&
                       alignment_of(p.a, p.dtype) == 16 && alignment_of(p.b, p.dtype) == 16 &&
                       p.addend.data == nullptr && p.alpha.equal(1);
  // The kernel does not split the depth between blocks, so it needs columns to fill the card.
  if (!applies || !(options.timed || p.n * 16 >= p.k)) return {};
  Candidates<GemmProblem> candidates;
  for (const unsigned warps : {8, 4}) {
    candidates.push_back({fmt::format("{} warps", warps),
                          [dtype = p.dtype, activation = p.activation, rows = p.m, warps] {
                            return build(dtype, activation, rows, warps);
                          }});
  }
  return candidates;
}

}  // namespace at::inline sconce::native::cuda
