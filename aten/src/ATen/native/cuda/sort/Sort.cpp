#include <ATen/math/SortEntry.h>
#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/sort/RadixPolicy.h>
#include <ATen/native/cuda/sort/SortPolicy.h>

namespace at::inline sconce::native::cuda {
namespace {

void merge_sort(const SortProblem& problem) {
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

RadixArgs radix_args(const SortProblem& problem, int64_t length, const Runs& parts,
                     const DataPtr& source, const DataPtr& target) {
  return {.input = problem.input,
          .values = problem.values,
          .indices = problem.indices,
          .source = source.get(),
          .target = target.get(),
          .counts = nullptr,
          .lines = problem.lines,
          .source_length = static_cast<uint32_t>(length),
          .target_length = static_cast<uint32_t>(parts.entries),
          .parts = static_cast<uint32_t>(parts.count),
          .span = static_cast<uint32_t>(parts.span),
          .shift = 0,
          .keep = static_cast<uint32_t>(problem.keep),
          .descending = problem.descending};
}

DataPtr radix_workspace(const SortProblem& problem, const Runs& parts) {
  return CurrentDevice::workspace(problem.lines.count() * parts.entries,
                                  radix_entry_bytes(problem.type));
}

void radix_sort(const SortProblem& problem) {
  const CurrentDevice device;
  const RadixPlan plan = plan_radix_sort(problem);
  const DataPtr counts = CurrentDevice::workspace(plan.config.grid.x, kDigits * sizeof(uint32_t));
  const size_t key_bits = 8 * elementSize(problem.type);
  DataPtr source;
  for (uint32_t shift = 0; shift < key_bits; shift += kDigitBits) {
    const bool is_last = shift + kDigitBits == key_bits;
    DataPtr target = is_last ? DataPtr() : radix_workspace(problem, plan.parts);
    RadixArgs args = radix_args(problem, problem.lines.length, plan.parts, source, target);
    args.counts = static_cast<uint32_t*>(counts.get());
    args.shift = shift;
    device.launch(RadixVariant{problem.type, RadixStep::Count}, plan.config, args);
    device.launch(RadixVariant{problem.type, RadixStep::Scatter}, plan.config, args);
    source = std::move(target);
  }
}

void radix_select(const SortProblem& problem) {
  const CurrentDevice device;
  DataPtr source;
  for (int64_t length = problem.lines.length;;) {
    const RadixPlan plan = plan_radix_select(problem, length);
    const bool is_last = plan.parts.count == 1;
    DataPtr target = is_last ? DataPtr() : radix_workspace(problem, plan.parts);
    device.launch(RadixVariant{problem.type, RadixStep::Select}, plan.config,
                  radix_args(problem, length, plan.parts, source, target));
    if (is_last) return;
    source = std::move(target);
    length = plan.parts.entries;
  }
}

// No method takes every length, so the first sort of a dtype waits for them all.
void compile_every_method(ScalarType type) {
  const CurrentDevice device;
  const SortVariant tiles{type, math::needs_wide_entries(elementSize(type), 1), false};
  if (at::cuda::jit::recent_kernel(device.index, tiles) != nullptr ||
      !at::cuda::jit::may_stand_in())
    return;
  auto kernels = device.wanted(std::array{tiles, SortVariant{type, tiles.wide_entries, true}});
  for (const RadixStep step : {RadixStep::Count, RadixStep::Scatter, RadixStep::Select})
    kernels.emplace_back(device.index, RadixVariant{type, step});
  at::cuda::jit::wait_for_all(kernels);
}

}  // namespace

void run(const SortProblem& problem) {
  compile_every_method(problem.type);
  switch (choose_method(problem)) {
    case SortMethod::Merge:
      return merge_sort(problem);
    case SortMethod::RadixSort:
      return radix_sort(problem);
    case SortMethod::RadixSelect:
      return radix_select(problem);
  }
}

}  // namespace at::inline sconce::native::cuda
