#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/elementwise/Stages.h>
#include <ATen/native/cuda/reduce/ReducePolicy.h>
#include <ATen/native/cuda/reduce/kernels/ReduceArgs.h>

namespace at::inline sconce::native::cuda {
namespace {

/// `launch` takes the arguments of the first kernel.
template <class Launch>
void carry_out(const ReducePlan& first, const ReductionProblem& problem,
               const CurrentDevice& device, const Launch& launch) {
  const auto args = [&](const ReducePlan& plan, const void* input, void* partials) {
    return ReduceArgs{input,      problem.result, problem.second_result,  partials,
                      plan.shape, problem.finish, plan.length_lanes_log2, plan.extra_columns};
  };
  if (first.partials_per_result == 0) return launch(args(first, problem.input, nullptr));

  const DataPtr partials = CurrentDevice::workspace(
      first.partials_per_result * problem.shape.results(), state_bytes(first.variant));
  launch(args(first, problem.input, partials.get()));
  const ReducePlan merge = plan_merge(problem, first, device.card);
  device.launch(merge.variant, merge.config, args(merge, partials.get(), nullptr));
}

}  // namespace

void run(const ReductionProblem& problem) {
  const CurrentDevice device;
  const auto first = device.choose([&](const Card& card) { return plan_reduction(problem, card); });
  carry_out(first.plan, problem, device, [&](const ReduceArgs& args) { first.launch(args); });
}

bool run(ReductionProblem problem, Stages& stages) {
  const ReducePlan plan = plan_reduction(problem, stages.device.card);
  const bool has_edges =
      plan.variant.along_rows && plan.shape.length.size % plan.variant.width != 0;
  if ((has_edges && stages.is_heavy()) || !stages.plan(plan.variant.width, plan.config) ||
      stages.prologue_bytes() > kMostPendingBytes || !stages.is_ready(plan.variant))
    return false;
  problem.result = stages.allocate_results();
  carry_out(plan, problem, stages.device,
            [&](const ReduceArgs& args) { stages.launch(plan.variant, plan.config, args); });
  return true;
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
