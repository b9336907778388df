#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/reduce/ReducePolicy.h>
#include <ATen/native/cuda/reduce/kernels/ReduceArgs.h>

namespace at::inline sconce::native::cuda {

void run(const ReductionProblem& problem) {
  const CurrentDevice device;
  const auto args = [&](const ReducePlan& plan, const void* input, void* partials) {
    return ReduceArgs{input,      problem.result, problem.second_result,  partials,
                      plan.shape, problem.finish, plan.length_lanes_log2, plan.extra_columns};
  };
  const auto first = device.choose([&](const Card& card) { return plan_reduction(problem, card); });
  const ReducePlan& plan = first.plan;
  if (plan.partials_per_result == 0) return first.launch(args(plan, problem.input, nullptr));

  const DataPtr partials = CurrentDevice::workspace(
      plan.partials_per_result * problem.shape.results(), state_bytes(plan.variant));
  first.launch(args(plan, problem.input, partials.get()));
  const ReducePlan merge = plan_merge(problem, plan, device.card);
  device.launch(merge.variant, merge.config, args(merge, partials.get(), nullptr));
}

void run(const ScanProblem& problem) {
  const CurrentDevice device;
  const auto chosen = device.choose([&](const Card& card) { return plan_scan(problem, card); });
  const auto& [variant, config, chunk] = chosen.plan;
  const math::Lines& lines = problem.lines;
  const int64_t chunks = config.grid.y;
  if (chunks == 1)
    return chosen.launch(ScanArgs{problem.input, problem.result, nullptr, lines, chunk});

  const DataPtr totals =
      CurrentDevice::workspace(lines.count() * chunks, elementSize(variant.value));
  chosen.launch(ScanArgs{problem.input, nullptr, totals.get(), lines, chunk});
  run(ScanProblem{variant.value,
                  variant.value,
                  totals.get(),
                  totals.get(),
                  {lines.outer, chunks, lines.inner},
                  problem.op});
  device.launch(variant, config,
                ScanArgs{problem.input, problem.result, totals.get(), lines, chunk});
}

}  // namespace at::inline sconce::native::cuda
