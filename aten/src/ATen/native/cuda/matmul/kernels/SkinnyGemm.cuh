#pragma once

#include <ATen/native/cuda/common/kernels/CachePolicy.cuh>
#include <ATen/native/cuda/common/kernels/Packed16.cuh>
#include <ATen/native/cuda/matmul/kernels/SkinnyGemmArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

// A product with a few rows takes as long as reading the weights. They go from memory straight into
// the tensor cores' registers: a sum may be taken in any order, so the 16 bytes that a thread loads
// serve as its fragments as they come, provided that the input is read the same way.
namespace at::inline sconce::native::cuda {

// Takes up to 8 * kOctets rows. The block's warps share the depth.
template <typename Activation, typename Format, int kOctets, int kWarps, int kInFlight>
__global__ void __launch_bounds__(32 * kWarps, 2)
    skinny_gemm(const c10::cuda::LaunchContext context, const SkinnyGemmArgs args) {
  __shared__ float partial[kWarps][8 * kOctets][kSkinnyColumns + 4];
  context.begin();
  context.release_dependents();

  const int warp = threadIdx.x / 32;
  const int line = threadIdx.x % 32 / 4;
  const int quarter = threadIdx.x % 4;
  const int first_column = blockIdx.x * kSkinnyColumns;
  // Rows and columns past the end repeat the last one, and are dropped when storing.
  const unsigned short* upper_row =
      args.weight + min(first_column + line, args.columns - 1) * args.weight_stride;
  const unsigned short* lower_row =
      args.weight + min(first_column + line + 8, args.columns - 1) * args.weight_stride;

  // The warps read neighbouring cache lines. Each line takes a pair of loads, which interleave so
  // that the first asks for all of it: that is a tenth faster.
  const auto depth_of = [&](int i) {
    return (i / 2 * kWarps + warp) * 64 + quarter * 16 + i % 2 * 8;
  };

  float sums[kOctets][4] = {};
  for (int start = 0; start < args.depth; start += kWarps * kInFlight * 32) {
    uint4 upper[kInFlight];
    uint4 lower[kInFlight];
    uint4 inputs[kInFlight][kOctets];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const int k = start + depth_of(i);
      upper[i] = load_if(k < args.depth, upper_row + k, Keep::Briefly);
      lower[i] = load_if(k < args.depth, lower_row + k, Keep::Briefly);
    }
#pragma unroll
    for (int i = 0; i < kInFlight * kOctets; ++i) {
      const int k = start + depth_of(i / kOctets);
      const int row = min(i % kOctets * 8 + line, args.rows - 1);
      inputs[i / kOctets][i % kOctets] =
          load_if(k < args.depth, args.input + row * args.input_stride + k, Keep::Normally);
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
#pragma unroll
      for (int octet = 0; octet < kOctets; ++octet) {
        const uint4 input = inputs[i][octet];
        multiply_fragments<Format>(sums[octet], {upper[i].x, upper[i].y}, {lower[i].x, lower[i].y},
                                   {input.x, input.y});
        multiply_fragments<Format>(sums[octet], {upper[i].z, upper[i].w}, {lower[i].z, lower[i].w},
                                   {input.z, input.w});
      }
    }
  }

#pragma unroll
  for (int i = 0; i < 4 * kOctets; ++i) {
    partial[warp][i / 4 * 8 + quarter * 2 + i % 2][line + i / 2 % 2 * 8] = sums[i / 4][i % 4];
  }
  __syncthreads();
#pragma unroll 1
  for (int i = threadIdx.x; i < args.rows * kSkinnyColumns; i += 32 * kWarps) {
    const int row = i / kSkinnyColumns;
    const int column = first_column + i % kSkinnyColumns;
    if (column >= args.columns) continue;
    float total = args.bias != nullptr ? Format::unpack(args.bias[column]).x : 0.0F;
#pragma unroll
    for (int part = 0; part < kWarps; ++part) total += partial[part][row][i % kSkinnyColumns];
    args.out[row * args.out_stride + column] = Format::pack(Activation::apply(total), 0.0F);
  }
}

}  // namespace at::inline sconce::native::cuda
