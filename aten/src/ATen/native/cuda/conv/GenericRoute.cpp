#include <ATen/native/cuda/conv/KernelSources.h>
#include <ATen/native/cuda/conv/Routes.h>
#include <ATen/native/cuda/conv/kernels/GenericConvArgs.h>
#include <ATen/native/cuda/matmul/GenericLaunch.h>

namespace at::inline sconce::native::cuda {
namespace {

ProductSizes sizes_as_product(const ConvShape& s, ConvPass pass) {
  switch (pass) {
    case ConvPass::Forward:
      return {s.groups, s.batch * s.out_pixels(), s.out_channels, s.taps() * s.in_channels};
    case ConvPass::InputGradient:
      return {s.groups, s.batch * s.in_pixels(), s.in_channels, s.taps() * s.out_channels};
    case ConvPass::WeightGradient:
      break;
  }
  return {s.groups, s.out_channels, s.taps() * s.in_channels, s.batch * s.out_pixels()};
}

}  // namespace

Candidates<ConvProblem> generic_candidates(const ConvProblem& problem, PlanOptions /*options*/) {
  if (problem.has_epilogue()) return {};
  const auto build = [source = generic_conv_source(problem.dtype, problem.pass)] {
    return Runner<ConvProblem>([kernel = load(source)](const ConvProblem& p) {
      const GenericConvArgs args{sizes_as_product(p.shape, p.pass),
                                 {p.shape, p.input, p.weight, p.output}};
      c10::cuda::launch(*kernel, generic_config_for(args.sizes), args);
    });
  };
  return {{"tiles", build}};
}

}  // namespace at::inline sconce::native::cuda
