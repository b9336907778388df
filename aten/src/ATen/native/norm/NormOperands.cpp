#include <ATen/native/norm/NormOperands.h>

#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>

#include <cmath>

namespace at::inline sconce::native {

ScalarType parameter_type(const Tensor& input, std::initializer_list<const Tensor*> parameters) {
  const ScalarType type = input.scalar_type();
  check_floating(type);
  std::optional<ScalarType> common;
  for (const Tensor* parameter : parameters) {
    if (parameter == nullptr) continue;
    common_device({&input, parameter});
    const ScalarType its = parameter->scalar_type();
    TORCH_CHECK(its == type || its == widened(type), "a ", type, " input cannot have ", its,
                " parameters");
    TORCH_CHECK(its == common.value_or(its), "the parameters mix ", common.value_or(its), " and ",
                its);
    common = its;
  }
  return common.value_or(type);
}

void check_sizes(const Tensor* parameter, const char* name, IntArrayRef sizes) {
  TORCH_CHECK(parameter == nullptr || parameter->sizes() == sizes, name, " has sizes ",
              parameter->sizes(), ", but must have ", sizes);
}

Tensor record_lines(const NormalizeProblem& problem, const Tensor& input, const Tensor* weight,
                    const Tensor* bias) {
  return anchor_recorder->record(
      {strides_like(input, MemoryFormat::Contiguous), problem.result_type, launch_of(problem)},
      input, weight, bias);
}

void normalize_lines(Device device, NormalizeProblem problem, const SavedStatistics& saved) {
  const bool empty = problem.lines.outer == 0 || problem.lines.length == 0;
  if (saved.mean.defined() && empty) {
    saved.mean.zero_();
    saved.inverse_deviation.fill_(NAN);
  } else if (saved.mean.defined()) {
    problem.statistic_type = saved.mean.scalar_type();
    problem.means = raw_data(saved.mean);
    problem.inverse_deviations = raw_data(saved.inverse_deviation);
  }
  if (!empty) execute(device, problem);
}

}  // namespace at::inline sconce::native
