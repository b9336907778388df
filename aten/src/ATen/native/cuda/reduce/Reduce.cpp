#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/reduce/ReducePolicy.h>
#include <ATen/native/cuda/reduce/kernels/ReduceArgs.h>

namespace at::inline sconce::native::cuda {

void run(const ReductionProblem& problem) {
  const CurrentDevice device;
  const auto launch = [&](const ReducePlan& plan, const void* input, void* partials) {
    device.launch(plan.variant, plan.config,
                  ReduceArgs{input, problem.result, problem.second_result, partials, plan.shape,
                             problem.finish, plan.length_lanes_log2, plan.extra_columns});
  };
  const ReducePlan plan = plan_reduction(problem, device.card);
  if (plan.partials_per_result == 0) return launch(plan, problem.input, nullptr);

  const DataPtr partials = CurrentDevice::workspace(
      plan.partials_per_result * problem.shape.results(), state_bytes(plan.variant));
  launch(plan, problem.input, partials.get());
  launch(plan_merge(problem, plan, device.card), partials.get(), nullptr);
}

void run(const ScanProblem& problem) {
  const CurrentDevice device;
  const auto [variant, config, chunk] = plan_scan(problem, device.card);
  const math::Lines& lines = problem.lines;
  DataPtr totals;
  if (const int64_t chunks = config.grid.y; chunks > 1) {
    totals = CurrentDevice::workspace(lines.count() * chunks, elementSize(variant.value));
    device.launch(variant, config, ScanArgs{problem.input, nullptr, totals.get(), lines, chunk});
    run(ScanProblem{variant.value,
                    variant.value,
                    totals.get(),
                    totals.get(),
                    {lines.outer, chunks, lines.inner},
                    problem.op});
  }
  device.launch(variant, config,
                ScanArgs{problem.input, problem.result, totals.get(), lines, chunk});
}

}  // namespace at::inline sconce::native::cuda
