#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/resample/ResamplePolicy.h>

namespace at::inline sconce::native::cuda {
namespace {

template <class Problem, class Policy>
void carry_out(const Problem& problem, const Policy& policy, const CurrentDevice& device) {
  const auto chosen = device.choose([&](const Card& card) { return policy(problem, card); });
  chosen.launch(chosen.plan.args);
}

/// The two passes stand in for this kernel, so they are compiled either way.
bool smoothed_in_one_pass(const ResampleProblem& problem, const CurrentDevice& device) {
  namespace jit = at::cuda::jit;
  const auto plan = plan_smoothing_rows(problem, device.card);
  if (!plan) return false;
  const jit::Kernel* kernel = jit::recent_kernel(device.index, plan->variant);
  if (kernel == nullptr && jit::may_stand_in()) {
    const SmoothVariant general{problem.filter, problem.type, problem.type, Lanes::single(), false};
    kernel = jit::specialised_if_ready({device.index, plan->variant},
                                       device.wanted(companions(general)));
    if (kernel == nullptr) return false;
  }
  c10::cuda::launch(kernel != nullptr ? *kernel : jit::get_kernel(device.index, plan->variant),
                    plan->config, plan->args);
  return true;
}

/// One axis after the other, which costs the sum of their taps and not the product.
void smooth(const ResampleProblem& problem, const CurrentDevice& device) {
  const math::ResampleShape& shape = problem.shape;
  const math::ResampleAxis& height = shape.height;
  const math::ResampleAxis& width = shape.width;
  const auto down = [&](int64_t columns) {
    return SmoothShape{shape.images, height, columns * shape.channels};
  };
  const auto across = [&](int64_t rows) {
    return SmoothShape{shape.images * rows, width, shape.channels};
  };
  const auto launch = [&](const SmoothPass& pass) { carry_out(pass, plan_smoothing, device); };
  const ScalarType type = problem.type;
  if (height.is_unchanged() || width.is_unchanged()) {
    return launch({problem.filter, type, type, problem.input, problem.result,
                   width.is_unchanged() ? down(width.input) : across(height.input)});
  }

  if (smoothed_in_one_pass(problem, device)) return;

  // Going down moves vectors in any layout, so it gets the larger image.
  const bool down_first = height.output < height.input;
  const SmoothShape first = down_first ? down(width.input) : across(height.input);
  const SmoothShape second = down_first ? across(height.output) : down(width.output);
  const ScalarType wide = type == kDouble ? kDouble : kFloat;
  const DataPtr between =
      CurrentDevice::workspace(first.outer * first.axis.output * first.inner, elementSize(wide));
  launch({problem.filter, type, wide, problem.input, between.get(), first});
  launch({problem.filter, wide, type, between.get(), problem.result, second});
}

}  // namespace

void run(const ResampleProblem& problem) {
  const CurrentDevice device;
  if (is_smooth(problem.filter)) return smooth(problem, device);
  carry_out(problem, plan_resampling, device);
}

void run(const GridSampleProblem& problem) {
  const CurrentDevice device;
  carry_out(problem, plan_grid_sampling, device);
}

}  // namespace at::inline sconce::native::cuda
