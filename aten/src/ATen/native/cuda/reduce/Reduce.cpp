// Carries out the plans of ReducePolicy.h.

#include <ATen/cuda/jit/KernelCache.h>
#include <ATen/math/SortEntry.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/common/StoredType.h>
#include <ATen/native/cuda/reduce/ReducePolicy.h>
#include <ATen/native/cuda/reduce/kernels/ReduceArgs.h>
#include <ATen/native/cuda/sort/kernels/SortArgs.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>

namespace at::inline sconce::native::cuda {
namespace {

struct CurrentDevice {
  template <class Variant, class Args>
  void launch(const Variant& variant, const LaunchConfig& config, const Args& args) const {
    c10::cuda::launch(at::cuda::jit::get_kernel(index, variant), config, args);
  }

  DeviceIndex index = c10::cuda::current_device();
  const cudaDeviceProp& properties = c10::cuda::device_properties(index);
  Card card{properties.multiProcessorCount, properties.major >= 9};
};

DataPtr workspace(int64_t count, size_t bytes_each) {
  return c10::cuda::CUDACachingAllocator::get()->allocate(count * bytes_each);
}

}  // namespace

void run(const ReductionProblem& problem) {
  const CurrentDevice device;
  const auto launch = [&](const ReducePlan& plan, const void* input, void* partials) {
    device.launch(plan.variant, plan.config,
                  ReduceArgs{input, problem.result, problem.second_result, partials, plan.shape,
                             problem.finish, plan.length_lanes_log2, plan.extra_columns});
  };
  const ReducePlan plan = plan_reduction(problem, device.card);
  if (plan.partials_per_result == 0) return launch(plan, problem.input, nullptr);

  const DataPtr partials =
      workspace(plan.partials_per_result * problem.shape.results(), state_bytes(plan.variant));
  launch(plan, problem.input, partials.get());
  launch(plan_merge(problem, plan, device.card), partials.get(), nullptr);
}

void run(const NormalizeProblem& problem) {
  const CurrentDevice device;
  const auto [variant, config] = plan_normalization(problem, device.card);
  device.launch(variant, config,
                NormalizeArgs{problem.input, problem.result, problem.weight, problem.bias,
                              problem.lines, problem.epsilon});
}

void run(const StandardizeProblem& problem) {
  const CurrentDevice device;
  const auto [variant, config, pieces] = plan_standardization(problem, device.card);
  device.launch(variant, config,
                StandardizeArgs{problem.input, problem.result, problem.images, problem.channels,
                                problem.pixels, pieces, problem.parameters});
}

void run(const PoolProblem& problem) {
  const CurrentDevice device;
  const auto [variant, config, row_groups] = plan_pooling(problem, device.card);
  const math::PoolShape& shape = problem.shape;
  device.launch(variant, config,
                PoolArgs{problem.input, problem.result, shape,
                         Divider::by(sizing::groups_of(shape.channels, variant.width)),
                         Divider::by(shape.width.output), Divider::by(row_groups)});
}

void run(const ScanProblem& problem) {
  const CurrentDevice device;
  const auto [variant, config, chunk] = plan_scan(problem, device.card);
  const math::Lines& lines = problem.lines;
  DataPtr totals;
  if (const int64_t chunks = config.grid.y; chunks > 1) {
    totals = workspace(lines.count() * chunks, elementSize(variant.value));
    device.launch(variant, config, ScanArgs{problem.input, nullptr, totals.get(), lines, chunk});
    run(ScanProblem{variant.value,
                    variant.value,
                    totals.get(),
                    totals.get(),
                    {lines.outer, chunks, lines.inner}});
  }
  device.launch(variant, config,
                ScanArgs{problem.input, problem.result, totals.get(), lines, chunk});
}

void run(const SortProblem& problem) {
  using namespace sizing;
  constexpr int64_t kBlock = 256;
  const CurrentDevice device;
  const math::Lines& lines = problem.lines;
  const bool wide = math::needs_wide_entries(elementSize(problem.type), lines.length);
  const size_t entry_bytes = wide ? sizeof(math::WideEntry) : sizeof(math::NarrowEntry);
  SortArgs args{problem.input,     problem.values, problem.indices, nullptr, nullptr, lines, {}, {},
                problem.descending};

  DataPtr source;
  DataPtr target;
  const auto aim_at = [&](int64_t span) {
    args.from = std::exchange(args.to, Runs::of(lines.length, span, problem.keep));
    source = std::move(target);
    target =
        args.to.count > 1 ? workspace(lines.count() * args.to.entries, entry_bytes) : DataPtr();
    args.source = source.get();
    args.target = target.get();
  };

  aim_at(std::min<int64_t>(power_at_least(lines.length), kMaxSortTile));
  const int64_t tile = std::max(args.to.span, kBlock);
  device.launch(SortVariant{problem.type, wide, false},
                {.grid = dim3_of(groups_of(lines.count() * args.to.count * args.to.span, tile)),
                 .block = dim3_of(tile / 2),
                 .shared_bytes = static_cast<unsigned>(tile * entry_bytes)},
                args);
  while (args.to.count > 1) {
    aim_at(args.to.span * kRunsPerMerge);
    device.launch(SortVariant{problem.type, wide, true},
                  {.grid = dim3_of(groups_of(lines.count() * args.from.entries, kBlock)),
                   .block = dim3_of(kBlock)},
                  args);
  }
}

KernelSource kernel_source(const SortVariant& variant) {
  return at::cuda::jit::instantiate(
      "sort/kernels/Sort.cuh", variant.merges ? "merge_runs" : "sort_runs",
      {stored_name(variant.type),
       variant.wide_entries ? "at::math::WideEntry" : "at::math::NarrowEntry"});
}

}  // namespace at::inline sconce::native::cuda
