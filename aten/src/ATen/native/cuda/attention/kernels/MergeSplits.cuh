#pragma once

#include <ATen/math/Reducers.h>
#include <ATen/native/cuda/attention/kernels/AttentionTask.cuh>
#include <ATen/native/cuda/common/kernels/Cluster.cuh>
#include <ATen/native/cuda/common/kernels/Collective.cuh>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

// One feature of a row of the result for each lane of a warp, from each split's partial_at(), in
// a fixed order. Each lane also weighs one split.
template <class Sum, class PartialAt>
__device__ __forceinline__ Sum merged_feature(const AttentionArgs& args, int column,
                                              PartialAt partial_at) {
  const Sum exponent = sizeof(Sum) == 8 ? Sum(math::kLog2E) : Sum(args.exponent);
  const int lane = threadIdx.x;
  Sum peak = -math::infinity<Sum>();
  Sum total = 0;
  Sum sum = 0;
  // No load depends on another, so a round costs one trip.
#pragma unroll 1
  for (int first = 0; first < args.splits; first += 32) {
    const int count = args.splits - first;
    const Sum* const own = partial_at(first + min(lane, count - 1)) + args.value_size;
    const Sum own_peak = own[0];
    const Sum own_total = own[1];
    Sum sums[32];
#pragma unroll
    for (int i = 0; i < 32; ++i)
      sums[i] = i < count ? partial_at(first + i)[min(column, args.value_size - 1)] : 0;

    const Sum earlier = peak;
    peak = merge_warp<math::Largest<Sum>>(fmax(peak, own_peak));
    const Sum shift = peak == -math::infinity<Sum>() ? 0 : peak;
    const Sum factor = math::quick_exp2((earlier - shift) * exponent);
    const Sum weight = lane < count ? math::quick_exp2((own_peak - shift) * exponent) : 0;
    total = total * factor + merge_warp<math::Sum<Sum>>(weight * own_total);
    sum *= factor;
#pragma unroll
    for (int i = 0; i < 32; ++i) sum += __shfl_sync(~0U, weight, i) * sums[i];
  }
  return total == 0 ? args.rules.blind : sum / total;
}

// Finishes a row of the result for each blockIdx.x. A warp takes 32 features.
template <class T>
__global__ void __launch_bounds__(32) merge_splits(const c10::cuda::LaunchContext context,
                                                   const __grid_constant__ AttentionArgs args) {
  using Sum = math::opmath_t<T>;
  const int query = blockIdx.x % args.queries;
  const int head = blockIdx.x / args.queries % args.heads;
  const int batch = blockIdx.x / args.queries / args.heads;
  const int column = blockIdx.y * 32 + threadIdx.x;
  context.begin();
  context.release_dependents();
  const Sum feature = merged_feature<Sum>(
      args, column, [&](int split) { return partial_of<Sum>(args, batch, head, query, split); });
  if (column < args.value_size)
    args.out.row<T>(batch, head, query)[column] = math::cast<T>(feature);
}

// For a tile whose splits are the warps of one cluster, each of which has left its rows in shared
// memory, kWarpBytes apart. That spares a launch. Blocks are full unless there is only one.
template <class Format, int kValueSize, int kWarpBytes>
__device__ __forceinline__ void merge_in_cluster(const AttentionArgs& args, const RowTile& tile,
                                                 int own_split, const unsigned char* shared) {
  constexpr int kParts = ceil_div(kValueSize, 32);
  constexpr int kWarps = MmaShape{1, 0, 0}.most_tasks();
  cluster::sync();
  for (int part = own_split; part < args.tile_rows * kParts; part += args.splits) {
    const int row = part / kParts;
    const int column = part % kParts * 32 + threadIdx.x;
    if (!tile.has(args, row)) break;
    const float feature = merged_feature<float>(args, column, [&](unsigned split) {
      const auto* const rows = reinterpret_cast<const float*>(shared + split % kWarps * kWarpBytes);
      return cluster::in_block(split / kWarps, rows + row * (kValueSize + 2));
    });
    const QueryRow at = tile.row(args, row);
    if (column < kValueSize)
      args.out.row<uint16_t>(tile.batch, at.head, at.query)[column] = Format::pack(feature, 0);
  }
  cluster::sync();  // A block's memory must outlast its peers' loads.
}

}  // namespace at::inline sconce::native::cuda
