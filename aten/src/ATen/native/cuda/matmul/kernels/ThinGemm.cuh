#pragma once

// A product with many rows and little depth takes as long as moving its input and its result. A
// warp holds the weights of a *slab* of 32 columns in registers, and streams rows past them. Terms
// and columns are dealt to the tensor cores in the order that makes every access 16 bytes.

#include <ATen/native/cuda/common/kernels/Packed16.cuh>
#include <ATen/native/cuda/matmul/kernels/ThinGemmArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

inline __device__ uint4 eight_or_zeros(bool wanted, const unsigned short* from) {
  uint4 value{};
  if (wanted) value = *reinterpret_cast<const uint4*>(from);
  return value;
}

inline __device__ unsigned pair_of(const uint4& eight, int index) {
  return index == 0 ? eight.x : index == 1 ? eight.y : index == 2 ? eight.z : eight.w;
}

template <typename Activation, typename Format, int kChunks, bool kAddsResidual>
__global__ void __launch_bounds__(32 * kThinWarps)
    thin_gemm(const c10::cuda::LaunchContext context, const ThinGemmArgs args) {
  constexpr int kHalves = 2 * thin_tiles(kChunks);
  const int line = threadIdx.x / 4;
  const int own = threadIdx.x % 4 * 8;
  int team = blockIdx.x * kThinWarps + threadIdx.y;
  const int slab = args.by_slabs.peel(team) * kThinSide;
  const int column = slab + own;
  const bool has_columns = column < args.columns;
  const int top = team * args.rows_each;
  const int end = min(top + args.rows_each, args.rows);
  context.begin();
  context.release_dependents();

  // The pair-th product gives a thread that pair of its eight columns.
  uint4 weights[kChunks][4];
#pragma unroll
  for (int i = 0; i < 4 * kChunks; ++i) {
    const int source = slab + line / 2 * 8 + i % 4 * 2 + line % 2;
    const int k = i / 4 * kThinSide + own;
    weights[i / 4][i % 4] = eight_or_zeros(source < args.columns && k < args.depth,
                                           args.weight + source * args.weight_stride + k);
  }
  const uint4 bias = eight_or_zeros(args.bias != nullptr && has_columns, args.bias + column);

#pragma unroll 1
  for (int first = top; first < end; first += 8 * kHalves) {
    uint4 inputs[kHalves][kChunks];
    [[maybe_unused]] uint4 residuals[kHalves];
#pragma unroll
    for (int half = 0; half < kHalves; ++half) {
      const int row = min(first + 8 * half + line, end - 1);
      const unsigned short* const input = args.input + row * args.input_stride + own;
#pragma unroll
      for (int chunk = 0; chunk < kChunks; ++chunk) {
        inputs[half][chunk] = eight_or_zeros(
            chunk + 1 < kChunks || chunk * kThinSide + own < args.depth, input + chunk * kThinSide);
      }
      if constexpr (kAddsResidual)
        residuals[half] =
            eight_or_zeros(has_columns, args.residual + row * args.out_stride + column);
    }
#pragma unroll
    for (int upper = 0; upper < kHalves; upper += 2) {
      unsigned results[2][4];
#pragma unroll
      for (int pair = 0; pair < 4; ++pair) {
        const float2 shift = Format::unpack(pair_of(bias, pair));
        float sums[4] = {shift.x, shift.y, shift.x, shift.y};
#pragma unroll
        for (int chunk = 0; chunk < kChunks; ++chunk) {
          const uint4 a = inputs[upper][chunk];
          const uint4 b = inputs[upper + 1][chunk];
          const uint4 weight = weights[chunk][pair];
          multiply_fragments<Format>(sums, {a.x, a.y}, {b.x, b.y}, {weight.x, weight.y});
          multiply_fragments<Format>(sums, {a.z, a.w}, {b.z, b.w}, {weight.z, weight.w});
        }
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          float2 sum = {sums[2 * half], sums[2 * half + 1]};
          if constexpr (kAddsResidual) {
            const float2 residual = Format::unpack(pair_of(residuals[upper + half], pair));
            sum = {sum.x + residual.x, sum.y + residual.y};
          }
          results[half][pair] = Format::pack(Activation::apply(sum.x), Activation::apply(sum.y));
        }
      }
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int row = first + 8 * (upper + half) + line;
        if (row >= end || !has_columns) continue;
        *reinterpret_cast<uint4*>(args.out + row * args.out_stride + column) = {
            results[half][0], results[half][1], results[half][2], results[half][3]};
      }
    }
  }
}

}  // namespace at::inline sconce::native::cuda
