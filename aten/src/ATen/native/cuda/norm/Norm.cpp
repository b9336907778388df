#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/norm/NormPolicy.h>
#include <ATen/native/cuda/norm/kernels/NormArgs.h>

namespace at::inline sconce::native::cuda {

void run(const NormalizeProblem& problem) {
  CurrentDevice()
      .choose([&](const Card& card) { return plan_normalization(problem, card); })
      .launch(NormalizeArgs{problem.input, problem.result, problem.weight, problem.bias,
                            problem.lines, problem.epsilon, problem.groups,
                            Divider::by(problem.groups.pixels), problem.means,
                            problem.inverse_deviations});
}

void run(const StandardizeProblem& problem) {
  const auto chosen =
      CurrentDevice().choose([&](const Card& card) { return plan_standardization(problem, card); });
  chosen.launch(StandardizeArgs{problem.input, problem.result, problem.images, problem.channels,
                                problem.pixels, chosen.plan.pieces, problem.parameters});
}

}  // namespace at::inline sconce::native::cuda
