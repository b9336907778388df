#pragma once

#include <ATen/native/cuda/common/kernels/Tma.cuh>
#include <ATen/native/cuda/matmul/kernels/ProjectionEnd.cuh>
#include <ATen/native/cuda/matmul/kernels/StreamedGemmArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

// The finishing warps add up each tile's sums and store them, while the others go on to the next.
template <typename Activation, typename Format, int kBits, int kWarps>
class StreamedResults {
 public:
  __device__ StreamedResults(const StreamedGemmArgs& args, unsigned char* shared)
      : args_(args),
        summed_{shared_address(shared + args.barriers_offset())},
        stored_(summed_[1]),
        partials_(reinterpret_cast<float2*>(shared + args.partials_offset())) {}

  __device__ Barrier next_barrier() const { return stored_[1]; }

  __device__ void prepare() const {
    summed_.init(32 * kWarps);
    stored_.init(32 * kFinishingWarps);
  }

  // From each multiplying warp, for the block's tile number `turn`.
  __device__ __forceinline__ void deliver(const float (&sums)[2][4], int warp, int turn) const {
    stored_.wait(turn - 1);
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int row = threadIdx.x % 4 * 2 + i;
      const auto sum = [&](int at) { return sums[0][at] + sums[1][at]; };
      if (row < args_.rows) partial(warp, row, threadIdx.x % 32 / 4) = {sum(i), sum(2 + i)};
    }
    summed_.arrive();
  }

  // A thread has one row, and one column of each half of the tile.
  __device__ __forceinline__ void finish(const c10::cuda::LaunchContext& context,
                                         int thread) const {
    const int place = thread % 8;
    for (int tile = blockIdx.x + thread * gridDim.x; tile < args_.tiles;
         tile += 32 * kFinishingWarps * gridDim.x)
      Pair::prefetch_terms(args_, tile * args_.tile_columns());
    context.begin();
    context.release_dependents();
    const auto pair_of = [&](int tile) {
      return Pair(args_, tile * args_.tile_columns() + place, thread / 8);
    };
    Pair next = pair_of(blockIdx.x);
    for (int tile = blockIdx.x, turn = 0; tile < args_.tiles; tile += gridDim.x, ++turn) {
      summed_.wait(turn);
      float2 total{};
#pragma unroll
      for (int warp = 0; warp < kWarps; ++warp) {
        const float2 part = partial(warp, min(thread / 8, args_.rows - 1), place);
        total = {total.x + part.x, total.y + part.y};
      }
      stored_.arrive();
      next.store(args_, {{total.x, total.y}});
      next = pair_of(tile + gridDim.x);
    }
  }

 private:
  using Pair = ProjectedPair<Activation, Format, kBits, 1>;

  __device__ float2& partial(int warp, int row, int place) const {
    return partials_[(row * kWarps + warp) * 8 + place];
  }

  const StreamedGemmArgs& args_;
  Barrier summed_, stored_;  // A tile's partial sums are written, and have been read.
  float2* partials_;
};

}  // namespace at::inline sconce::native::cuda
