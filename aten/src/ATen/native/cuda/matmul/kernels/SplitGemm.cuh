#pragma once

#include <ATen/native/cuda/matmul/kernels/HopperPipeline.cuh>
#include <c10/cuda/detail/LaunchContext.h>

// The small-problem kernel for Hopper. Where there are too few tiles to fill the card, a cluster of
// 1, 2, 4 or 8 blocks shares each one: every block multiplies a part of the steps and finishes a
// part of the rows. Partial sums meet in shared memory in a fixed order, so results are
// reproducible.
namespace at::inline sconce::native::cuda {

inline __device__ void cluster_arrive() { asm volatile("barrier.cluster.arrive;" ::: "memory"); }
inline __device__ void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

inline __device__ void send(const float* to, int block, float x, float y) {
  asm volatile(
      "{.reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;"
      "st.shared::cluster.v2.f32 [there], {%2, %3};}" ::"r"(shared_address(to)),
      "r"(block), "f"(x), "f"(y)
      : "memory");
}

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

// The grid is (column tiles, row tiles, blocks per cluster).
template <typename Activation, typename Format, int kColumns>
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
  Pipeline<64, kColumns, kShape.stages()> ring(shared_address(shared),
                                               {shared_address(inbox + 64 * kPitch)});
  const int split = gridDim.z;
  const int rank = blockIdx.z;
  const int first = args.steps * rank / split;
  const int last = args.steps * (rank + 1) / split;
  const int tile_row = blockIdx.y * 64;
  const int tile_column = blockIdx.x * kColumns;
  const int rows = min(64, args.rows - tile_row);
  const int own_column = threadIdx.x % (kColumns / 8) * 8;
  const bool loads = __shfl_sync(~0U, threadIdx.x / kGroupThreads, 0) == 1;
  const bool finishes = !loads && tile_column + own_column < args.columns;

  if (loads) {
    if (threadIdx.x == kGroupThreads) {
      tma::prefetch_map(args.input_map);
      ring.init(1);
      publish_shared();
    }
    prefetch_weights(args, tile_column, first, min(last, first + (blockIdx.y == 0 ? 32 : 1)));
  } else if (finishes && args.bias != nullptr) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(args.bias + tile_column + own_column));
  }
  // No block may be sent anything before it has started.
  cluster_arrive();
  cluster_wait();
  context.begin();
  context.release_dependents();

  // Row r belongs to block r % split, whose inbox has each block's part of it in adjacent rows.
  const auto own_row = [&](int round) {
    return (round * kRowsAtOnce + static_cast<int>(threadIdx.x) / (kColumns / 8)) * split + rank;
  };
  const auto offset = [&](int row) {
    return (tile_row + row) * args.out_stride + tile_column + own_column;
  };
  uint4 bias{};
  uint4 residuals[kMostRounds] = {};
  if (loads) {
    if (threadIdx.x == kGroupThreads) ring.fill(args, tile_row, tile_column, first, last);
    __syncwarp();
  } else {
    if (finishes && args.bias != nullptr)
      bias = *reinterpret_cast<const uint4*>(args.bias + tile_column + own_column);
#pragma unroll
    for (int round = 0; round < kMostRounds; ++round) {
      if (finishes && args.residual != nullptr && own_row(round) < rows) {
        residuals[round] = *reinterpret_cast<const uint4*>(args.residual + offset(own_row(round)));
      }
    }
    float sums[1][kColumns / 2] = {};
    ring.template multiply<Format>(sums, 0, last - first, [] {});
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4 + half * 8;
      if (row >= rows) continue;
      const int owner = row & (split - 1);
      const float* to = inbox + (row - owner + rank) * kPitch + threadIdx.x % 4 * 2;
#pragma unroll
      for (int run = 0; run < kColumns / 8; ++run) {
        send(to + run * 8, owner, sums[0][run * 4 + half * 2], sums[0][run * 4 + half * 2 + 1]);
      }
    }
  }
  if (split == 1) {
    __syncthreads();
  } else {
    cluster_arrive();
    cluster_wait();
  }
  if (!finishes) return;

#pragma unroll
  for (int round = 0; round < kMostRounds; ++round) {
    const int row = own_row(round);
    if (row >= rows) break;
    float totals[8] = {};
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
    add_packed<Format>(totals, residuals[round]);
    const auto pair = [&](int i) {
      return Format::pack(Activation::apply(totals[i]), Activation::apply(totals[i + 1]));
    };
    *reinterpret_cast<uint4*>(args.out + offset(row)) = {pair(0), pair(2), pair(4), pair(6)};
  }
}

}  // namespace at::inline sconce::native::cuda
