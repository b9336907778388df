#pragma once

#include <ATen/native/cuda/common/kernels/Send.cuh>
#include <ATen/native/cuda/matmul/kernels/HopperPipeline.cuh>
#include <c10/cuda/detail/LaunchContext.h>

// The small-problem kernel for Hopper. Where there are too few tiles to fill the card, a cluster of
// 1, 2, 4 or 8 blocks shares each one: every block multiplies a part of the steps and finishes a
// part of the rows. Partial sums meet in shared memory in a fixed order, so results are
// reproducible.
namespace at::inline sconce::native::cuda {

template <typename Format>
__device__ void add_packed(float (&totals)[8], uint4 packed) {
  const unsigned pairs[] = {packed.x, packed.y, packed.z, packed.w};
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const float2 values = Format::unpack(pairs[i]);
    totals[2 * i] += values.x;
    totals[2 * i + 1] += values.y;
  }
}

// The grid is (row tiles, column tiles, parts), and a cluster (kBlocks, 1, parts).
template <typename Activation, typename Format, int kColumns, int kBlocks>
__global__ void __launch_bounds__(kGroupThreads + 32)
    split_gemm(const c10::cuda::LaunchContext context,
               const __grid_constant__ ImplicitGemmArgs args) {
  constexpr SplitShape kShape{kColumns};
  constexpr int kPitch = kShape.inbox_pitch();
  constexpr int kInboxAt = kShape.stages() * kShape.stage_bytes();
  // A thread finishes 8 columns of every kRowsAtOnce-th row of the block's share.
  constexpr int kRowsAtOnce = kGroupThreads / (kColumns / 8);
  constexpr int kMostRounds = 64 / kRowsAtOnce;

  extern __shared__ __align__(1024) unsigned char shared[];
  float* inbox = reinterpret_cast<float*>(shared + kInboxAt);
  using Ring = Pipeline<64, kColumns, kShape.stages(), kBlocks>;
  const Barrier barriers{shared_address(inbox + 64 * kPitch)};
  const Barrier delivered = barriers[Ring::kBarriers];
  Ring ring(shared_address(shared), barriers);
  const int split = gridDim.z;
  const int split_bits = __ffs(split) - 1;
  const int rank = blockIdx.z;
  const int first = args.steps * rank >> split_bits;
  const int last = args.steps * (rank + 1) >> split_bits;
  const int tile_row = blockIdx.x * 64;
  const int tile_column = blockIdx.y * kColumns;
  const int rows = min(64, args.rows - tile_row);
  const int own_column = threadIdx.x % (kColumns / 8) * 8;
  const bool loads = __shfl_sync(~0U, threadIdx.x / kGroupThreads, 0) == 1;
  const bool finishes = !loads && tile_column + own_column < args.columns;

  if (threadIdx.x == kGroupThreads) {
    tma::prefetch_map(args.products[0].input_map);
    ring.init(1);
    delivered.init(1);
    delivered.arrive_expecting(((max(rows, 0) + split - 1 - rank) & -split) * kColumns * 4);
    publish_shared();
  }
  // No block may be sent anything before it has started.
  cluster::arrive_with_barriers(threadIdx.x == kGroupThreads);
  if (threadIdx.x < 32) {
    prefetch_weights(args, tile_column + blockIdx.x % kBlocks * (kColumns / kBlocks), first,
                     min(last, first + (blockIdx.x < kBlocks ? 32 : 1)));
  }
  if (finishes && args.bias != nullptr) prefetch(args.bias + tile_column + own_column);
  cluster::wait();
  context.begin();
  context.release_dependents();

  // Row r belongs to block r % split, whose inbox has each block's part of it in adjacent rows.
  const auto own_row = [&](int round) {
    return (round * kRowsAtOnce + static_cast<int>(threadIdx.x) / (kColumns / 8)) * split + rank;
  };
  const auto offset = [&](int row) {
    return (tile_row + row) * args.out_stride + tile_column + own_column;
  };
  if (loads) {
    if (!tma::elect()) return;
    ring.fill(args, tile_row, tile_column, first, last);
    if constexpr (kBlocks > 1) ring.outlast_readers();
    return;
  }

  uint4 bias{};
  uint4 residuals[kMostRounds] = {};
  if (finishes && args.bias != nullptr)
    bias = *reinterpret_cast<const uint4*>(args.bias + tile_column + own_column);
#pragma unroll
  for (int round = 0; round < kMostRounds; ++round) {
    if (finishes && args.residual != nullptr && own_row(round) < rows)
      residuals[round] = *reinterpret_cast<const uint4*>(args.residual + offset(own_row(round)));
  }
  float sums[1][kColumns / 2] = {};
  ring.template multiply<Format>(sums, 0, last - first, [] {});
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4 + half * 8;
    if (row >= rows) continue;
    const int owner = row & (split - 1);
    float* const to = inbox + (row - owner + rank) * kPitch + threadIdx.x % 4 * 2;
#pragma unroll
    for (int run = 0; run < kColumns / 8; ++run) {
      const float2 pair{sums[0][run * 4 + half * 2], sums[0][run * 4 + half * 2 + 1]};
      if (split == 1) {
        *reinterpret_cast<float2*>(to + run * 8) = pair;
      } else {
        cluster::send(pair, owner * kBlocks + blockIdx.x % kBlocks, to + run * 8, delivered);
      }
    }
  }
  split == 1 ? sync_warpgroup(0) : delivered.wait(0);
  if (!finishes) return;

  // These loops stay rolled: the kernel is over so soon that fetching its code takes much of it.
#pragma unroll 1
  for (int round = 0; round < kMostRounds; ++round) {
    const int row = own_row(round);
    if (row >= rows) break;
    float totals[8] = {};
#pragma unroll 1
    for (int part = 0; part < split; ++part) {
      const auto* from =
          reinterpret_cast<const float4*>(inbox + (row - rank + part) * kPitch + own_column);
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const float4 values = from[i];
        totals[4 * i] += values.x;
        totals[4 * i + 1] += values.y;
        totals[4 * i + 2] += values.z;
        totals[4 * i + 3] += values.w;
      }
    }
    add_packed<Format>(totals, bias);
    add_packed<Format>(totals, residuals[0]);
#pragma unroll
    for (int i = 1; i < kMostRounds; ++i) residuals[i - 1] = residuals[i];
    const auto pair = [&](int i) {
      return Format::pack(Activation::apply(totals[i]), Activation::apply(totals[i + 1]));
    };
    *reinterpret_cast<uint4*>(args.out + offset(row)) = {pair(0), pair(2), pair(4), pair(6)};
  }
}

}  // namespace at::inline sconce::native::cuda
