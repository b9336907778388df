#include <ATen/native/cuda/index/SortedScatter.h>

#include <ATen/Context.h>
#include <ATen/OpMathType.h>
#include <ATen/cuda/jit/KernelCache.h>
#include <ATen/math/Cast.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/common/StoredType.h>
#include <ATen/native/cuda/index/kernels/SortedScatterArgs.h>
#include <ATen/native/sort/SortProblem.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>

namespace at::inline sconce::native::cuda {
namespace {

static_assert(kMaxScatterDims == kMaxIndexDims && kMaxScatterIndices == kMaxIndexTensors);

// The dimensions of the slice, or else those of the picks.
Geometry part_of(const IndexProblem& problem, bool slice) {
  return part_of_loop(problem.loop, [&](size_t dim) {
    const bool moves = problem.loop.stride(dim, IndexProblem::kIndexed) != 0;
    return (moves && !problem.picks_along(dim)) == slice;
  });
}

ScatterDims scatter_dims(const Geometry& part) {
  ScatterDims dims{};
  dims.count = 1;
  dims.rank = static_cast<int>(part.rank());
  for (size_t dim = 0; dim < part.rank(); ++dim) {
    dims.count *= part.size(dim);
    dims.sizes[dim] = Divider::by(part.size(dim));
    dims.indexed_strides[dim] = part.stride(dim, IndexProblem::kIndexed);
    dims.direct_strides[dim] = part.stride(dim, IndexProblem::kDirect);
  }
  return dims;
}

DataPtr scatter_workspace(int64_t count, ScalarType dtype) {
  return c10::cuda::CUDACachingAllocator::get()->allocate(count * elementSize(dtype));
}

template <class Args>
void launch_stage(const SortedScatterVariant& variant, int64_t threads, const Args& args,
                  StorageImpl* withheld = nullptr) {
  c10::cuda::launch(at::cuda::jit::get_kernel(c10::cuda::current_device(), variant),
                    {.grid = sizing::dim3_of(sizing::groups_of(threads, kScatterThreads)),
                     .block = {kScatterThreads},
                     .dependent = true,
                     .withheld = withheld},
                    args);
}

DataPtr locate_picks(const IndexProblem& problem, const Geometry& picks, ScalarType target_type) {
  LocateArgs args{};
  args.picks = scatter_dims(picks);
  args.wraps = problem.negative_counts_from_end;
  for (const IndexOperand& index : problem.indices) {
    const size_t operand = IndexProblem::kFirstIndex + args.index_count;
    LocateArgs::Index& entry = args.indices[args.index_count++];
    entry = {
        raw_data(*index.tensor), index.tensor->scalar_type() == kInt, index.limit, index.step, {}};
    for (size_t dim = 0; dim < picks.rank(); ++dim) entry.strides[dim] = picks.stride(dim, operand);
  }
  DataPtr targets = scatter_workspace(args.picks.count, target_type);
  args.targets = targets.get();
  launch_stage({ScatterStage::Locate, target_type}, args.picks.count, args);
  return targets;
}

}  // namespace

at::cuda::jit::KernelSource kernel_source(const SortedScatterVariant& variant) {
  const std::string target = c10::detail::cpp_name(variant.target_type);
  if (variant.stage == ScatterStage::Locate) {
    return at::cuda::jit::instantiate("index/kernels/SortedScatter.cuh", "locate_picks", {target});
  }
  return at::cuda::jit::instantiate(
      "index/kernels/SortedScatter.cuh",
      variant.stage == ScatterStage::Write ? "write_targets" : "total_blocks",
      {stored_name(variant.dtype), target,
       str("at::native::cuda::IndexStep(", static_cast<int>(variant.action), ")")});
}

bool needs_sorted_scatter(const IndexProblem& problem) {
  const bool deterministic = globalContext().deterministicAlgorithms();
  if (problem.action == IndexAction::Assign) return deterministic && problem.direct != nullptr;
  if (problem.action != IndexAction::Add && problem.action != IndexAction::Multiply) return false;
  // The atomics on bool take its byte for 0 or 1.
  return needs_wide_totals(problem) || problem.dtype == kBool ||
         (deterministic && isFloatingType(problem.dtype));
}

void run_sorted_scatter(const IndexProblem& problem) {
  const Geometry picks = part_of(problem, false);
  SortedScatterArgs args{};
  args.indexed = problem.indexed;
  args.direct = problem.direct;
  args.factor = c10::detail::visit_dtype(
      problem.dtype, [&]<class T>() { return math::cast<double>(problem.factor.to<T>()); });
  args.picks = scatter_dims(picks);
  args.slice = scatter_dims(part_of(problem, true));
  const int64_t count = args.picks.count;
  const ScalarType target_type = largest_pick(problem) <= INT32_MAX ? kInt : kLong;

  const auto stage = [&](ScatterStage which) {
    return SortedScatterVariant{which, target_type, problem.dtype, problem.action};
  };
  if (problem.action != IndexAction::Assign)
    CurrentDevice().wait_for_all(
        std::array{stage(ScatterStage::TotalBlocks), stage(ScatterStage::Write)});

  run(check_of(problem));
  const DataPtr unsorted = locate_picks(problem, picks, target_type);
  const DataPtr targets = scatter_workspace(count, target_type);
  const DataPtr order = scatter_workspace(count, kLong);
  run(SortProblem{target_type,
                  unsorted.get(),
                  targets.get(),
                  static_cast<int64_t*>(order.get()),
                  {1, count, 1},
                  count,
                  false});
  args.targets = targets.get();
  args.order = static_cast<const int64_t*>(order.get());

  // With fewer, the longest walk takes about as long as totalling one block.
  constexpr int64_t kBlocksWorthTotalling = 4;
  DataPtr block_totals;
  const int64_t blocks = count / kPicksPerBlock;
  if (problem.action != IndexAction::Assign && blocks >= kBlocksWorthTotalling) {
    block_totals = scatter_workspace(blocks * args.slice.count, toOpMathType(problem.dtype));
    args.block_totals = block_totals.get();
    launch_stage(stage(ScatterStage::TotalBlocks), blocks * args.slice.count, args);
  }
  launch_stage(stage(ScatterStage::Write), count * args.slice.count, args, problem.withheld);
}

}  // namespace at::inline sconce::native::cuda
