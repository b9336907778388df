#pragma once

#include <ATen/native/cuda/common/kernels/CachePolicy.cuh>
#include <ATen/native/cuda/matmul/kernels/QuantizedRun.cuh>
#include <ATen/native/cuda/matmul/kernels/SwappedGemmArgs.h>

namespace at::inline sconce::native::cuda {

// A team's part of each line of a tile, as wgmma takes them from registers. Four threads have
// a row of each half. In 4 bits they load its scales themselves, a line ahead, since the copy
// engine would need rows of whole vectors.
template <typename Format, int kBits>
class SwappedWeights {
 public:
  __device__ __forceinline__ SwappedWeights(const SwappedGemmArgs& args, int tile, int team,
                                            int first_line, int last_line)
      : own_run_(4 * team + quarter()),
        // The copy engine has swizzled each line's runs by its row.
        offset_(place() * kLineBytes + (4 * team ^ place() % 8) * 16 +
                (kBits == 16 ? 4 * quarter() : 0)) {
    if (kBits != 4) return;
    const int column = tile * args.tile_columns() + place();
    const int end = min(group_of(args, 8 * last_line), args.groups);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = args.has_row(column, half) ? args.weight_row(column, half) : 0;
      rows_[half] = reinterpret_cast<const unsigned*>(args.scales) + 1LL * row * args.groups;
    }
    load_scales(args, first_line);
#pragma unroll 1
    for (int group = group_of(args, 8 * first_line) + 8 * (quarter() + 1); group < end; group += 32)
      prefetch((team == 0 ? rows_[0] : rows_[1]) + group);
  }

  __device__ __forceinline__ void turn_to(const SwappedGemmArgs& args, int line) {
    if (kBits != 4) return;
    scales_[0] = next_scales_[0];
    scales_[1] = next_scales_[1];
    load_scales(args, line + 1);
  }

  // The 64 values that go with one of the team's lines of the input.
  __device__ __forceinline__ void decode(const unsigned char* const (&halves)[2], int input_line,
                                         uint4 (&operands)[4]) const {
    using Run = QuantizedRun<Format, kBits>;
    constexpr int kOctets = Run::kValues / 8;
    constexpr int kRuns = 8 / kOctets;
    unsigned pairs[8][2];
#pragma unroll
    for (int i = 0; i < 2 * kRuns; ++i) {
      const int half = i % 2;
      const int run = input_line * kRuns + i / 2;
      const unsigned char* const words = halves[half] + (offset_ ^ 16 * run);
      if constexpr (kBits == 16) {
        pairs[i / 2][half] = *reinterpret_cast<const unsigned*>(words);
      } else {
        const Run own{*reinterpret_cast<const uint4*>(words),
                      kBits == 4 ? __shfl_sync(~0U, scales_[half], run, 4) : 0};
#pragma unroll
        for (int octet = 0; octet < kOctets; ++octet)
          pairs[i / 2 * kOctets + octet][half] = own.pair(octet, quarter());
      }
    }
#pragma unroll
    for (int i = 0; i < 4; ++i)
      operands[i] = {pairs[2 * i][0], pairs[2 * i][1], pairs[2 * i + 1][0], pairs[2 * i + 1][1]};
  }

 private:
  static __device__ int place() { return threadIdx.x % kTeamThreads / 4; }
  static __device__ int quarter() { return threadIdx.x % 4; }

  static __device__ int group_of(const SwappedGemmArgs& args, int run) {
    return __umulhi(2 * run, args.group_reciprocal);
  }

  // Each of the four threads has one run's. Past the row's end they make zeros.
  __device__ __forceinline__ void load_scales(const SwappedGemmArgs& args, int line) {
    const int group = group_of(args, 8 * line + own_run_);
#pragma unroll
    for (int half = 0; half < 2; ++half)
      next_scales_[half] = group < args.groups ? rows_[half][group] : 0;
  }

  int own_run_;
  unsigned offset_;  // Of what the thread reads of the team's first run.
  const unsigned* rows_[2]{};
  unsigned scales_[2]{}, next_scales_[2]{};
};

}  // namespace at::inline sconce::native::cuda
