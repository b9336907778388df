#include <ATen/native/cuda/conv/Repair.h>

#include <ATen/native/cuda/conv/KernelSources.h>
#include <ATen/native/cuda/conv/kernels/GenericConvArgs.h>
#include <ATen/native/cuda/plan/Probe.h>

namespace at::inline sconce::native::cuda {

Runner<ConvProblem> with_repair(Runner<ConvProblem> run, const ConvProblem& problem) {
  const KernelSource source = repair_conv_source(problem.dtype, problem.activation, problem.pass);
  return Runner<ConvProblem>([run = std::move(run), kernel = load(source),
                              largest = largest_finite(problem.dtype)](const ConvProblem& p) {
    run(p);
    const ConvProblem::Operand result = p.result();
    const RepairConvArgs args{.operands = {p.shape, p.input, p.weight, p.output},
                              .bias = p.bias,
                              .residual = p.residual,
                              .result = p.*result.field,
                              .count = result.count,
                              .largest = largest};
    const int64_t bytes = result.count * elementSize(p.dtype);
    const auto blocks = static_cast<unsigned>(ceil_div(bytes, kGenericThreads * kRepairBytes));
    c10::cuda::launch(*kernel, {.grid = {blocks}, .block = {kGenericThreads}}, args);
  });
}

}  // namespace at::inline sconce::native::cuda
