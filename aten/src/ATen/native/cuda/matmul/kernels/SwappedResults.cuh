#pragma once

#include <ATen/native/cuda/common/kernels/NamedBarrier.cuh>
#include <ATen/native/cuda/common/kernels/Send.cuh>
#include <ATen/native/cuda/matmul/kernels/ProjectionEnd.cuh>
#include <ATen/native/cuda/matmul/kernels/SwappedGemmArgs.h>

namespace at::inline sconce::native::cuda {

// The teams' sums meet in shared memory. The blocks of a cluster then take turns at the pairs of
// the input's rows: each is sent all the sums for its own, and adds them in a fixed order.
template <typename Activation, typename Format, int kBits, int kRows>
class SwappedResults {
 public:
  using Pair = ProjectedPair<Activation, Format, kBits, 2>;

  __device__ SwappedResults(const SwappedGemmArgs& args, unsigned char* shared)
      : args_(args),
        teams_(reinterpret_cast<float4*>(shared + args.teams_offset)),
        inbox_(reinterpret_cast<float4*>(shared + args.inbox_offset)),
        delivered_{shared_address(shared + args.barriers_offset)} {}

  __device__ Barrier next_barrier() const { return delivered_[1]; }

  __device__ void prepare() const {
    const int own = ((args_.rows + 1) / 2 + gridDim.x - 1 - blockIdx.x) / gridDim.x;
    delivered_.init(1);
    delivered_.arrive_expecting(own * gridDim.x * args_.half_rows * sizeof(float4));
  }

  // From each thread that multiplies.
  __device__ __forceinline__ void finish(const float (&sums)[kRows / 2], int tile) const {
    const auto pair_of = [&](int turn) {
      return Pair(args_, tile * args_.tile_columns() + place(), row_of(turn));
    };
    Pair pair = pair_of(first_turn());
    pool(sums);
    if (place() >= args_.half_rows) return;
    const bool is_alone = gridDim.x == 1;
    if (!is_alone) exchange();
#pragma unroll 1
    for (int turn = first_turn(); row_of(turn) < args_.rows; turn += kTurnsAtOnce) {
      const Pair next = pair_of(turn + kTurnsAtOnce);
      const float4 total =
          is_alone ? sum_of(teams_, turn, kTeams) : sum_of(inbox_, turn, gridDim.x);
      pair.store(args_, {{total.x, total.z}, {total.y, total.w}});
      pair = next;
    }
  }

 private:
  static constexpr int kTeams = swapped_teams(kBits);
  static constexpr int kTurnsAtOnce = kTeams * kTeamThreads / kMostHalfRows;

  static __device__ void meet() { sync_some<kTeams * kTeamThreads>(1); }

  static __device__ int place() { return threadIdx.x % kMostHalfRows; }
  static __device__ int first_turn() { return threadIdx.x / kMostHalfRows; }
  static __device__ int row_of(int turn) { return 2 * (turn * gridDim.x + blockIdx.x); }

  // Of the run of `count` slots that has this number.
  static __device__ __forceinline__ float4 sum_of(const float4* slots, int run, int count) {
    const float4* const first = slots + run * count * kSlotVectors + place();
    float4 sum = *first;
#pragma unroll 2
    for (int i = 1; i < count; ++i) {
      const float4 part = first[i * kSlotVectors];
      sum = {sum.x + part.x, sum.y + part.y, sum.z + part.z, sum.w + part.w};
    }
    return sum;
  }

  __device__ __forceinline__ void pool(const float (&sums)[kRows / 2]) const {
    meet();  // What lay there has been read.
#pragma unroll
    for (int i = 0; i < kRows / 2; i += 4) {
      const int pair = i + threadIdx.x % 4;
      if (2 * pair >= args_.rows) break;
      const int slot = pair * kTeams + threadIdx.x / kTeamThreads;
      teams_[slot * kSlotVectors + threadIdx.x % kTeamThreads / 4] = {sums[i], sums[i + 1],
                                                                      sums[i + 2], sums[i + 3]};
    }
    meet();
  }

  __device__ __forceinline__ void exchange() const {
#pragma unroll 2
    for (int pair = first_turn(); 2 * pair < args_.rows; pair += kTurnsAtOnce) {
      // Exact, since both are small.
      const int start = static_cast<int>(__fdividef(pair + 0.5F, gridDim.x)) * gridDim.x;
      cluster::send(sum_of(teams_, pair, kTeams), pair - start,
                    inbox_ + (start + blockIdx.x) * kSlotVectors + place(), delivered_);
    }
    delivered_.wait(0);
  }

  const SwappedGemmArgs& args_;
  float4 *teams_, *inbox_;
  Barrier delivered_;
};

}  // namespace at::inline sconce::native::cuda
