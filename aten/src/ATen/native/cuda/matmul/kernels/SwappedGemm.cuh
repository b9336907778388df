#pragma once

#include <ATen/native/cuda/matmul/kernels/ProjectionRing.cuh>
#include <ATen/native/cuda/matmul/kernels/SwappedResults.cuh>
#include <ATen/native/cuda/matmul/kernels/SwappedWeights.cuh>
#include <ATen/native/cuda/matmul/kernels/Wgmma.cuh>
#include <c10/cuda/detail/LaunchContext.h>

// A decoder's product of up to kRows rows, on Hopper. The factors are swapped: the weight is the
// side of wgmma that has 64 rows and may come from registers, so it is decoded once for all of the
// input. Each block reads the input again, so tiles are tall, and a cluster splits their depth to
// fill the card. As in StreamedGemm.cuh, the ring starts before the previous kernel has ended.
namespace at::inline sconce::native::cuda {

template <typename Activation, typename Format, int kBits, int kRows>
class SwappedGemm {
 public:
  __device__ SwappedGemm(const SwappedGemmArgs& args, unsigned char* shared)
      : args_(args),
        shared_(shared),
        results_(args, shared),
        full_(results_.next_barrier()),
        empty_(full_[kMostSwappedStages]),
        first_line_(args.lines * blockIdx.x / gridDim.x),
        last_line_(args.lines * (blockIdx.x + 1) / gridDim.x) {}

  __device__ __forceinline__ void prepare() const {
    tma::prefetch_map(args_.weight_map);
    tma::prefetch_map(args_.input_map);
    results_.prepare();
#pragma unroll 1
    for (int stage = 0; stage < args_.stages; ++stage) {
      full_[stage].init(1);
      empty_[stage].init(kTeams * kTeamThreads / 32);
    }
    publish_shared();
  }

  __device__ __forceinline__ void load(const c10::cuda::LaunchContext& context) const {
    RingCursor ahead = start();
#pragma unroll 1
    for (int i = 0; i < args_.early_stages; ++i, advance(ahead)) load_weights(ahead);
    context.begin();
    context.release_dependents();
    RingCursor early = start();
#pragma unroll 1
    for (int i = 0; i < args_.early_stages; ++i, advance(early)) load_input(early);
    keep_ring_full(args_, full_, empty_, ahead, [&](RingCursor& cursor) {
      load_weights(cursor);
      load_input(cursor);
      advance(cursor);
    });
  }

  __device__ __forceinline__ void multiply(const c10::cuda::LaunchContext& context,
                                           int team) const {
    RingCursor now = start();
    Weights weights(args_, now.tile, team, first_line_, last_line_);
    if (threadIdx.x < args_.half_rows)
      Results::Pair::prefetch_terms(args_, now.tile * args_.tile_columns() + threadIdx.x);
    context.begin();
    context.release_dependents();
#pragma unroll 1
    while (now.is_within(args_)) {
      const int tile = now.tile;
      float sums[kRows / 2] = {};
#pragma unroll 1
      for (; now.tile == tile; advance(now)) {
        weights.turn_to(args_, now.step);
        multiply_stage(now, team, weights, sums);
      }
      if (now.is_within(args_)) weights = Weights(args_, now.tile, team, first_line_, last_line_);
      results_.finish(sums, tile);
      __syncwarp();  // Or the compiler would keep the loop out of the uniform registers.
    }
  }

 private:
  using Results = SwappedResults<Activation, Format, kBits, kRows>;
  using Weights = SwappedWeights<Format, kBits>;
  static constexpr int kTeams = swapped_teams(kBits);
  static constexpr int kInputLines = 16 / kBits;  // For each of the weight.

  // A step is a line of the weight.
  __device__ RingCursor start() const { return {static_cast<int>(blockIdx.y), first_line_}; }
  __device__ void advance(RingCursor& cursor) const {
    cursor.advance(args_, first_line_, last_line_, gridDim.y);
  }

  __device__ unsigned char* stage_of(const RingCursor& cursor) const {
    return shared_ + cursor.stage * swapped_stage_bytes(kBits, kRows);
  }

  // Only the rows that exist are brought. What lies after them makes sums that nothing reads.
  __device__ unsigned input_of(const RingCursor& cursor, int line) const {
    return shared_address(stage_of(cursor)) + kSwappedWeightBytes + line * kRows * kLineBytes;
  }

  __device__ __forceinline__ void load_weights(const RingCursor& cursor) const {
    const Barrier full = full_[cursor.stage];
    full.arrive_expecting((2 * args_.half_rows + kInputLines * args_.rows) * kLineBytes);
    tma::load(shared_address(stage_of(cursor)), full, args_.weight_map,
              cursor.step * kLineBytes / 2, cursor.tile * args_.tile_columns(), 0, Keep::Briefly);
  }

  __device__ __forceinline__ void load_input(const RingCursor& cursor) const {
#pragma unroll
    for (int i = 0; i < kInputLines; ++i) {
      tma::load(input_of(cursor, i), full_[cursor.stage], args_.input_map,
                (cursor.step * kInputLines + i) * kLineBytes / 2, 0, 0);
    }
  }

  // Each line of the input is multiplied while the weights for the next are decoded.
  __device__ __forceinline__ void multiply_stage(const RingCursor& now, int team,
                                                 const Weights& weights,
                                                 float (&sums)[kRows / 2]) const {
    constexpr int kOwnLines = kInputLines / kTeams;
    full_[now.stage].wait(now.round);
    wgmma::pin(sums);
#pragma unroll
    for (int line = 0; line < kOwnLines; ++line) {
      uint4 operands[4];
      weights.decode({stage_of(now), stage_of(now) + args_.half_rows * kLineBytes}, line, operands);
      wgmma::pin(operands);
      const wgmma::Descriptor input = wgmma::swizzled(input_of(now, team * kOwnLines + line));
      wgmma::begin();
#pragma unroll
      for (int i = 0; i < 4; ++i)
        wgmma::multiply_held<Format>(sums, operands[i], wgmma::advance(input, 32 * i));
      wgmma::commit();
      line + 1 < kOwnLines ? wgmma::wait<1>() : wgmma::wait<0>();
    }
    wgmma::pin(sums);
    if (threadIdx.x % 32 == 0) empty_[now.stage].arrive();
  }

  const SwappedGemmArgs& args_;
  unsigned char* shared_;
  Results results_;
  Barrier full_, empty_;  // One for each stage.
  int first_line_, last_line_;
};

template <typename Activation, typename Format, int kBits, int kRows>
__global__ void __launch_bounds__(swapped_threads(kBits), 1)
    swapped_gemm(const c10::cuda::LaunchContext context,
                 const __grid_constant__ SwappedGemmArgs args) {
  extern __shared__ __align__(1024) unsigned char shared[];
  const SwappedGemm<Activation, Format, kBits, kRows> product(args, shared);
  const bool prepares = threadIdx.x == swapped_teams(kBits) * kTeamThreads;
  if (prepares) product.prepare();
  // No block may be sent anything before it has started.
  cluster::arrive_with_barriers(prepares);
  cluster::wait();
  // Through a shuffle, the compiler knows that a warp does not diverge on it.
  const int team = __shfl_sync(~0U, threadIdx.x / kTeamThreads, 0);
  if (team < swapped_teams(kBits)) {
    product.multiply(context, team);
  } else if (tma::elect()) {
    product.load(context);
  }
}

}  // namespace at::inline sconce::native::cuda
