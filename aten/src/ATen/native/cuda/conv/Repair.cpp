#include <ATen/native/cuda/conv/Repair.h>

#include <ATen/cuda/jit/Kernel.h>
#include <ATen/native/cuda/matmul/KernelSources.h>
#include <ATen/native/cuda/matmul/kernels/GenericProductArgs.h>

#include <cmath>
#include <limits>

namespace at::inline sconce::native::cuda {
namespace {

double largest_finite(ScalarType dtype) {
  return c10::detail::visit_dtype(
      dtype, []<class T>() { return static_cast<double>(std::numeric_limits<T>::max()); });
}

}  // namespace

bool is_repaired(double result, ScalarType dtype) {
  return std::isnan(result) || std::abs(result) == largest_finite(dtype);
}

Runner with_repair(Runner run, ScalarType dtype, ConvPass pass) {
  return runner<ConvProblem>([run = std::move(run), kernel = load(repair_conv_source(dtype, pass)),
                              largest = largest_finite(dtype)](const ConvProblem& p) {
    run(&p);
    const ConvProblem::Operand result = p.result();
    const RepairConvArgs args{.shape = p.shape,
                              .image = p.pass == ConvPass::Forward ? p.input : p.output,
                              .weight = p.weight,
                              .bias = p.bias,
                              .residual = p.residual,
                              .result = p.*result.field,
                              .count = result.count,
                              .largest = largest,
                              .activation = p.activation};
    const int64_t bytes = result.count * elementSize(p.dtype);
    const auto blocks = static_cast<unsigned>(ceil_div(bytes, kGenericThreads * kRepairBytes));
    c10::cuda::launch(*kernel, {.grid = {blocks}, .block = {kGenericThreads}}, args);
  });
}

}  // namespace at::inline sconce::native::cuda
