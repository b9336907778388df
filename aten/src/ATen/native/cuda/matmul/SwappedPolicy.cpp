#include <ATen/native/cuda/matmul/SwappedPolicy.h>

#include <ATen/ceil_div.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/matmul/KernelSources.h>
#include <ATen/native/cuda/matmul/Routes.h>

#include <limits>

namespace at::inline sconce::native::cuda {
namespace {

constexpr int kSlotBytes = 16 * kSlotVectors;
// The first input waits behind these in the copy engine.
constexpr int kEarlyStages = 4;

struct Tiling {
  int half_rows, split;
};

int steps_of(const ProjectionArgs& args, int split, const ClusterCounts& clusters) {
  return ceil_div(args.tiles, clusters[0]) * ceil_div(args.lines, split);
}

// A step takes nearly as long however short the tile, so the fewest steps win. Among equals, few
// blocks move the least input and sums; but a long read of 16-bit weights is quicker with many.
Tiling best_tiling(const ProjectionProblem& problem, const ClusterCounts& clusters) {
  constexpr int kLongRead = 16;
  Tiling best{};
  std::pair least{std::numeric_limits<int>::max(), 0};
  for (int half_rows = kMostHalfRows; half_rows > 0; half_rows -= 8) {
    const ProjectionArgs args = projection_args(problem, half_rows);
    for (int split = 1; split <= std::min<int>(args.lines, clusters.size()); ++split) {
      if (split > 1 && args.tiles > clusters.at(split - 1)) break;
      const int steps = steps_of(args, split, clusters);
      const bool wants_many = problem.bits() == 16 && steps >= kLongRead;
      const std::pair cost{steps, (wants_many ? -1 : 1) * args.tiles * split};
      if (cost < least) std::tie(least, best) = std::pair{cost, Tiling{half_rows, split}};
    }
  }
  return best;
}

}  // namespace

KernelSource kernel_source(const SwappedVariant& variant) {
  return for_hopper(packed_kernel("matmul/kernels/SwappedGemm.cuh", "swapped_gemm", variant.dtype,
                                  variant.activation, int{variant.bits}, variant.rows));
}

std::optional<SwappedVariant> swapped_variant(const ProjectionProblem& problem) {
  const GemmProblem& p = problem.product;
  if (!is_projectable(problem) || p.m > kMostSwappedRows || problem.norm_weight != nullptr)
    return std::nullopt;
  // SplitGemm.cuh's narrower tiles leave fewer sums to send, which is a tenth quicker there.
  if (!problem.quantized && !problem.gate && p.m > 16 && is_short(p)) return std::nullopt;
  return SwappedVariant{p.activation, p.dtype, static_cast<uint8_t>(problem.bits()),
                        static_cast<uint16_t>(round_up(p.m, 16))};
}

SwappedPlan plan_swapped(const ProjectionProblem& problem, const SwappedVariant& variant,
                         const ClusterCounts& clusters, int64_t shared_bytes) {
  const auto [half_rows, split] = best_tiling(problem, clusters);
  SwappedGemmArgs args{};
  static_cast<ProjectionArgs&>(args) = projection_args(problem, half_rows);
  if (variant.bits == 4) {
    const int64_t group_size = problem.quantized.value().group_size;
    args.groups = static_cast<int>(args.depth / group_size);
    args.group_reciprocal = ceil_div(int64_t{1} << 31, group_size / math::kInt4Run);
  }
  const int pairs = ceil_div(args.rows, 2);
  const int teams_bytes = pairs * swapped_teams(variant.bits) * kSlotBytes;
  const int last_bytes = split > 1 ? round_up(pairs, split) * kSlotBytes : teams_bytes;
  const int stage_bytes = swapped_stage_bytes(variant.bits, variant.rows);
  const auto room = shared_bytes - kReservedSharedBytes - last_bytes - args.shared_bytes();
  args.stages = std::min(
      {static_cast<int>(room / stage_bytes), kMostSwappedStages, steps_of(args, split, clusters)});
  args.early_stages = std::min({kEarlyStages, args.stages, args.lines / split});
  const int ring_bytes = args.stages * stage_bytes;
  args.teams_offset = split > 1 ? 0 : ring_bytes;
  args.inbox_offset = split > 1 ? std::max(ring_bytes, teams_bytes) : ring_bytes;
  args.barriers_offset = args.inbox_offset + last_bytes;
  const auto config = spread_out(problem, args,
                                 {.grid = sizing::dim3_of(split, std::min(args.tiles, clusters[0])),
                                  .block = sizing::dim3_of(swapped_threads(variant.bits)),
                                  .shared_bytes = static_cast<unsigned>(args.shared_bytes()),
                                  .cluster = sizing::dim3_of(split)},
                                 shared_bytes);
  return {variant, config, args};
}

}  // namespace at::inline sconce::native::cuda
