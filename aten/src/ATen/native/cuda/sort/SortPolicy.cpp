#include <ATen/native/cuda/sort/SortPolicy.h>

#include <ATen/math/SortEntry.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/common/StoredType.h>

namespace at::inline sconce::native::cuda {
namespace {

using namespace sizing;

constexpr int64_t kBlock = 256;

}  // namespace

size_t entry_bytes(const SortVariant& variant) {
  return variant.wide_entries ? sizeof(math::WideEntry) : sizeof(math::NarrowEntry);
}

SortPlan plan_sort(const SortProblem& problem) {
  const math::Lines& lines = problem.lines;
  const SortVariant variant{
      problem.type, math::needs_wide_entries(elementSize(problem.type), lines.length), false};
  const int64_t span = std::min<int64_t>(power_at_least(lines.length), kMaxSortTile);
  const Runs runs = Runs::of(lines.length, span, problem.keep);
  const int64_t tile = std::max(span, kBlock);
  return {variant,
          {.grid = dim3_of(groups_of(lines.count() * runs.count * span, tile)),
           .block = dim3_of(tile / 2),
           .shared_bytes = static_cast<unsigned>(tile * entry_bytes(variant))},
          runs};
}

SortPlan plan_merge(const SortProblem& problem, const SortPlan& previous) {
  return {{problem.type, previous.variant.wide_entries, true},
          {.grid = dim3_of(groups_of(problem.lines.count() * previous.runs.entries, kBlock)),
           .block = dim3_of(kBlock)},
          Runs::of(problem.lines.length, previous.runs.span * kRunsPerMerge, problem.keep)};
}

KernelSource kernel_source(const SortVariant& variant) {
  return at::cuda::jit::instantiate(
      "sort/kernels/Sort.cuh", variant.merges ? "merge_runs" : "sort_runs",
      {stored_name(variant.type),
       variant.wide_entries ? "at::math::WideEntry" : "at::math::NarrowEntry"});
}

}  // namespace at::inline sconce::native::cuda
