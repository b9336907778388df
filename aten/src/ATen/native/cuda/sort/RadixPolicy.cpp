#include <ATen/native/cuda/sort/RadixPolicy.h>

#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/common/StoredType.h>

namespace at::inline sconce::native::cuda {

SortMethod choose_method(const SortProblem& problem) {
  const int64_t length = problem.lines.length;
  if (length <= kMaxSortTile || length > INT32_MAX) return SortMethod::Merge;
  if (problem.keep <= kMaxSelected) return SortMethod::RadixSelect;
  // A radix sort launches twice for each byte of its key, which takes a long line to repay.
  const auto passes = static_cast<int64_t>(elementSize(problem.type));
  return length > passes * kMaxSortTile ? SortMethod::RadixSort : SortMethod::Merge;
}

RadixPlan plan_radix_sort(const SortProblem& problem) {
  // Every block reads the counts of all its line's parts.
  constexpr int64_t kMostParts = 256;
  const math::Lines& lines = problem.lines;
  const int64_t tile = kRadixThreads * radix_items(elementSize(problem.type));
  const Runs parts =
      Runs::of(lines.length, tile * ceil_div(lines.length, tile * kMostParts), lines.length);
  return {{.grid = sizing::dim3_of(lines.count() * parts.count),
           .block = {kRadixThreads},
           .dependent = true},
          parts};
}

RadixPlan plan_radix_select(const SortProblem& problem, int64_t length) {
  const int64_t items = select_items(elementSize(problem.type));
  const int64_t span = ceil_div(length, ceil_div(length, items * kMaxSelectThreads));
  const Runs parts = Runs::of(length, span, problem.keep);
  // The last launch also sorts, with a thread for each pair.
  const int64_t threads = std::max(ceil_div(span, items), parts.count == 1 ? problem.keep / 2 : 0);
  return {{.grid = sizing::dim3_of(problem.lines.count() * parts.count),
           .block = sizing::dim3_of(
               std::max<int64_t>(sizing::groups_of(threads, sizing::kWarp), 4) * sizing::kWarp),
           .dependent = true},
          parts};
}

size_t radix_entry_bytes(ScalarType type) { return elementSize(type) <= 4 ? 8 : 16; }

KernelSource kernel_source(const RadixVariant& variant) {
  const char* const element = stored_name(variant.type);
  if (variant.step == RadixStep::Select) {
    return at::cuda::jit::instantiate("sort/kernels/RadixSelect.cuh", "select_smallest", {element});
  }
  return at::cuda::jit::instantiate(
      "sort/kernels/RadixSort.cuh",
      variant.step == RadixStep::Count ? "count_digits" : "scatter_digits", {element});
}

}  // namespace at::inline sconce::native::cuda
