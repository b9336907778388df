#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/norm/NormPolicy.h>
#include <ATen/native/cuda/norm/kernels/NormArgs.h>

namespace at::inline sconce::native::cuda {

void run(const NormalizeProblem& problem) {
  const CurrentDevice device;
  const auto [variant, config] = plan_normalization(problem, device.card);
  device.launch(
      variant, config,
      NormalizeArgs{problem.input, problem.result, problem.weight, problem.bias, problem.lines,
                    problem.epsilon, problem.groups, Divider::by(problem.groups.pixels),
                    problem.means, problem.inverse_deviations});
}

void run(const StandardizeProblem& problem) {
  const CurrentDevice device;
  const auto [variant, config, pieces] = plan_standardization(problem, device.card);
  device.launch(variant, config,
                StandardizeArgs{problem.input, problem.result, problem.images, problem.channels,
                                problem.pixels, pieces, problem.parameters});
}

}  // namespace at::inline sconce::native::cuda
