// The two routes whose kernels take their operands with any strides.

#include <ATen/cuda/jit/Kernel.h>
#include <ATen/native/cuda/matmul/GenericLaunch.h>
#include <ATen/native/cuda/matmul/KernelSources.h>
#include <ATen/native/cuda/matmul/Routes.h>
#include <ATen/native/cuda/matmul/kernels/GenericProductArgs.h>
#include <c10/cuda/CUDAFunctions.h>

namespace at::inline sconce::native::cuda {
namespace {

// Past these, the small kernel's scalar loads take longer than a call of cuBLASLt.
constexpr int64_t kMostSmallTiles = 128;
constexpr int64_t kDeepestSmall = 128;

c10::cuda::LaunchConfig small_config_for(ProductSizes sizes) {
  return {.grid = {static_cast<unsigned>(ceil_div(sizes.n, kSmallTileColumns)),
                   static_cast<unsigned>(ceil_div(sizes.m, kSmallTileRows)),
                   static_cast<unsigned>(sizes.batch)},
          .block = {32},
          .dependent = true};
}

StridedMatrix strided(const Matrix& matrix) {
  return {matrix.data, matrix.batch_stride, matrix.row_stride(), matrix.column_stride()};
}

GenericGemmArgs args_for(const GemmProblem& p) {
  const bool integral = !isFloatingType(p.dtype);
  return {.sizes = {p.batch, p.m, p.n, p.k},
          .a = strided(p.a),
          .b = strided(p.b),
          .out = strided(p.out),
          .addend = strided(p.addend),
          .bias = strided({p.bias}),
          .real_alpha = p.alpha.toDouble(),
          .real_beta = p.beta.toDouble(),
          .integer_alpha = integral ? p.alpha.toLong() : 0,
          .integer_beta = integral ? p.beta.toLong() : 0};
}

template <auto kConfigFor>
Candidates<GemmProblem> candidates_from(const char* name, KernelSource source) {
  const auto build = [source = std::move(source)] {
    return Runner<GemmProblem>([kernel = load(source)](const GemmProblem& problem) {
      const auto args = args_for(problem);
      c10::cuda::launch(*kernel, kConfigFor(args.sizes), args);
    });
  };
  return {{name, build}};
}

}  // namespace

Candidates<GemmProblem> small_candidates(const GemmProblem& p, PlanOptions /*options*/) {
  const int64_t tiles = p.batch * ceil_div(p.m, kSmallTileRows) * ceil_div(p.n, kSmallTileColumns);
  const bool applies = isReducedFloatingType(p.dtype) && tiles <= kMostSmallTiles &&
                       p.k <= kDeepestSmall &&
                       std::max(p.a.line_stride, p.b.line_stride) <= INT32_MAX / kDeepestSmall &&
                       c10::cuda::device_properties().major >= 8;
  if (!applies) return {};
  return candidates_from<small_config_for>("warps", small_gemm_source(p.dtype, p.activation));
}

Candidates<GemmProblem> generic_candidates(const GemmProblem& problem, PlanOptions /*options*/) {
  return candidates_from<generic_config_for>(
      "tiles", generic_gemm_source(problem.dtype, problem.activation));
}

}  // namespace at::inline sconce::native::cuda
