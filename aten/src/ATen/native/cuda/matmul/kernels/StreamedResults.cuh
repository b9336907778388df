#pragma once

#include <ATen/native/cuda/common/kernels/Tma.cuh>
#include <ATen/native/cuda/matmul/kernels/StreamedGemmArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

// The finishing warps add up each tile's sums and store them, while the others go on to the next.
template <typename Activation, typename Format, int kBits, int kOctets>
class StreamedResults {
 public:
  __device__ StreamedResults(const StreamedGemmArgs& args, unsigned char* shared)
      : args_(args),
        summed_{shared_address(shared + args.barriers_offset())},
        stored_(summed_[1]),
        partials_(reinterpret_cast<float2*>(shared + args.partials_offset())) {}

  __device__ Barrier next_barrier() const { return stored_[1]; }

  __device__ void prepare() const {
    summed_.init(32 * kMultiplyingWarps);
    stored_.init(32 * kFinishingWarps);
  }

  // From each multiplying warp, for the block's tile number `turn`.
  __device__ __forceinline__ void deliver(const float (&sums)[2][kOctets][4], int warp,
                                          int turn) const {
    stored_.wait(turn - 1);
#pragma unroll
    for (int i = 0; i < 2 * kOctets; ++i) {
      const int row = i / 2 * 8 + threadIdx.x % 4 * 2 + i % 2;
      const auto sum = [&](int at) { return sums[0][i / 2][at] + sums[1][i / 2][at]; };
      if (row < args_.rows) partial(warp, row, threadIdx.x % 32 / 4) = {sum(i % 2), sum(2 + i % 2)};
    }
    summed_.arrive();
  }

  // A thread has one row of each octet, and one column of each half of the tile.
  __device__ __forceinline__ void finish(const c10::cuda::LaunchContext& context,
                                         int thread) const {
    const int place = thread % 8;
    for (int tile = blockIdx.x + thread * gridDim.x; tile < args_.tiles;
         tile += 32 * kFinishingWarps * gridDim.x) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        if (!has_column(tile, 0, half)) continue;
        if (kBits == 8) prefetch(args_.row_scales + weight_row(tile, 0, half));
        if (args_.bias != nullptr) prefetch(args_.bias + weight_row(tile, 0, half));
      }
    }
    context.begin();
    context.release_dependents();
    Terms next = terms_of(blockIdx.x, thread);
    for (int tile = blockIdx.x, turn = 0; tile < args_.tiles; tile += gridDim.x, ++turn) {
      summed_.wait(turn);
      float totals[kOctets][2] = {};
#pragma unroll
      for (int i = 0; i < kOctets * kMultiplyingWarps; ++i) {
        const int octet = i / kMultiplyingWarps;
        const float2 part =
            partial(i % kMultiplyingWarps, min(8 * octet + thread / 8, args_.rows - 1), place);
        totals[octet][0] += part.x;
        totals[octet][1] += part.y;
      }
      stored_.arrive();

#pragma unroll
      for (int octet = 0; octet < kOctets; ++octet) {
        const auto value = [](unsigned short bits) { return Format::unpack(bits).x; };
        const auto total = [&](int half) {
          return fmaf(totals[octet][half], kBits == 8 ? value(next.scales[half]) : 1,
                      value(next.biases[half]) + value(next.residuals[octet][half]));
        };
        const int row = 8 * octet + thread / 8;
        if (row >= args_.rows || !has_column(tile, place, 0)) continue;
        unsigned short* const out = args_.out + row * args_.columns + weight_row(tile, place, 0);
        const float first = Activation::apply(args_.gate == 0 ? total(0) : total(1));
        const float second = args_.gate == 0 ? total(1) : total(0);
        out[0] = Format::pack(args_.is_gated() ? first * second : first, 0);
        if (!args_.is_gated() && has_column(tile, place, 1))
          out[8] = Format::pack(Activation::apply(second), 0);
      }
      next = terms_of(tile + gridDim.x, thread);
    }
  }

 private:
  // What a thread's sums are scaled by and added to.
  struct Terms {
    unsigned short scales[2], biases[2], residuals[kOctets][2];
  };

  __device__ int weight_row(int tile, int place, int half) const {
    return tile * args_.tile_columns + place + half * (args_.is_gated() ? args_.columns : 8);
  }

  __device__ bool has_column(int tile, int place, int half) const {
    return weight_row(tile, place, args_.is_gated() ? 0 : half) < args_.columns;
  }

  __device__ __forceinline__ Terms terms_of(int tile, int thread) const {
    Terms terms{};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (!has_column(tile, thread % 8, half)) continue;
      const int column = weight_row(tile, thread % 8, half);
      if (kBits == 8) terms.scales[half] = args_.row_scales[column];
      if (args_.bias != nullptr) terms.biases[half] = args_.bias[column];
#pragma unroll
      for (int octet = 0; octet < kOctets; ++octet) {
        const int row = 8 * octet + thread / 8;
        if (args_.residual != nullptr && row < args_.rows)
          terms.residuals[octet][half] = args_.residual[row * args_.columns + column];
      }
    }
    return terms;
  }

  __device__ float2& partial(int warp, int row, int place) const {
    return partials_[(row * kMultiplyingWarps + warp) * 8 + place];
  }

  const StreamedGemmArgs& args_;
  Barrier summed_, stored_;  // A tile's partial sums are written, and have been read.
  float2* partials_;
};

}  // namespace at::inline sconce::native::cuda
