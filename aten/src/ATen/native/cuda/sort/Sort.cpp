#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/sort/SortPolicy.h>

namespace at::inline sconce::native::cuda {

void run(const SortProblem& problem) {
  const CurrentDevice device;
  DataPtr source;
  Runs from{};
  for (SortPlan plan = plan_sort(problem);; plan = plan_merge(problem, plan)) {
    const bool is_last = plan.runs.count == 1;
    DataPtr target = is_last ? DataPtr()
                             : CurrentDevice::workspace(problem.lines.count() * plan.runs.entries,
                                                        entry_bytes(plan.variant));
    device.launch(plan.variant, plan.config,
                  SortArgs{problem.input, problem.values, problem.indices, source.get(),
                           target.get(), problem.lines, from, plan.runs, problem.descending});
    if (is_last) return;
    source = std::move(target);
    from = plan.runs;
  }
}

}  // namespace at::inline sconce::native::cuda
