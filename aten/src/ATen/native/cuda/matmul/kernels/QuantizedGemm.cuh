#pragma once

#include <ATen/native/cuda/common/kernels/CachePolicy.cuh>
#include <ATen/native/cuda/matmul/kernels/QuantizedArgs.h>
#include <ATen/native/cuda/matmul/kernels/QuantizedRun.cuh>
#include <c10/cuda/detail/LaunchContext.h>

// As SkinnyGemm.cuh, but the 16 bytes that a thread loads are 16 or 32 weights.
namespace at::inline sconce::native::cuda {

// Takes up to 8 * kOctets rows, and 16 columns for each tile. The block's warps share the depth.
template <typename Activation, typename Format, int kBits, int kOctets>
__global__ void __launch_bounds__(32 * kQuantizedWarps, 2)
    quantized_gemm(const c10::cuda::LaunchContext context, const QuantizedGemmArgs args) {
  using Run = QuantizedRun<Format, kBits>;
  constexpr int kTiles = quantized_tiles(kOctets);
  constexpr int kColumns = 16 * kTiles;
  constexpr int kInFlight = 4 / kTiles;
  __shared__ float partial[kQuantizedWarps][8][kColumns + 4];

  const int warp = threadIdx.x / 32;
  const int line = threadIdx.x % 32 / 4;
  const int quarter = threadIdx.x % 4;
  const int first_column = blockIdx.x * kColumns;
  const int columns = static_cast<int>(args.weight.rows);
  const int runs = static_cast<int>(args.weight.depth) / Run::kValues;
  const int runs_in_group =
      kBits == 8 ? 1 : static_cast<int>(args.weight.group_size) / Run::kValues;
  const int groups = runs / runs_in_group;
  // Rows and columns past the end repeat the last one, and are dropped when storing.
  const auto column_of = [&](int half) { return min(first_column + 8 * half + line, columns - 1); };
  const auto run_at = [&](int half, int run) {
    return static_cast<const uint4*>(args.weight.values) + 1LL * column_of(half) * runs + run;
  };
  // A pair of loads takes a cache line, and the warps read neighbouring ones.
  const auto line_of = [&](int i) { return (i / 2 * kQuantizedWarps + warp) * 8; };
  const auto run_of = [&](int i) { return line_of(i) + quarter * 2 + i % 2; };

  // The kernel before this may still be writing, but the L2 is never stale.
#pragma unroll
  for (int i = 0; i < 4 * kTiles; ++i) {
    const int run = run_of(i % 2 * 2);
    if (run < runs) prefetch(run_at(i / 2, run));
  }
  context.begin();
  context.release_dependents();

  float sums[kTiles][kOctets][4] = {};
  for (int start = 0; line_of(start) < runs; start += kInFlight) {
    Run weights[kInFlight][2 * kTiles];
#pragma unroll
    for (int i = 0; i < kInFlight * 2 * kTiles; ++i) {
      const int run = run_of(start + i / (2 * kTiles));
      const int half = i % (2 * kTiles);
      Run& loaded = weights[i / (2 * kTiles)][half];
      loaded.words = load_if(run < runs, run_at(half, run), Keep::Briefly);
      const auto* const scales = static_cast<const unsigned*>(args.weight.scales);
      loaded.scales = kBits == 4 && run < runs
                          ? scales[1LL * column_of(half) * groups + run / runs_in_group]
                          : 0;
    }
#pragma unroll
    for (int i = 0; i < kInFlight * Run::kValues / 8; ++i) {
      const int load = i / (Run::kValues / 8);
      const int eighth = i % (Run::kValues / 8);
      const int run = run_of(start + load);
#pragma unroll
      for (int octet = 0; octet < kOctets; ++octet) {
        const int row = min(8 * octet + line, args.rows - 1);
        const uint4 input = load_if(
            run < runs, args.input + row * args.input_stride + run * Run::kValues + 8 * eighth,
            Keep::Normally);
#pragma unroll
        for (int tile = 0; tile < kTiles; ++tile) {
          const Run& upper = weights[load][2 * tile];
          const Run& lower = weights[load][2 * tile + 1];
          multiply_fragments<Format>(sums[tile][octet], upper.four(2 * eighth),
                                     lower.four(2 * eighth), {input.x, input.y});
          multiply_fragments<Format>(sums[tile][octet], upper.four(2 * eighth + 1),
                                     lower.four(2 * eighth + 1), {input.z, input.w});
        }
      }
    }
  }

  const int place = threadIdx.x % kColumns;
  const int column = first_column + place;
#pragma unroll
  for (int octet = 0; octet < kOctets; ++octet) {
    if (octet > 0) __syncthreads();
#pragma unroll
    for (int i = 0; i < 4 * kTiles; ++i)
      partial[warp][quarter * 2 + i % 2][i / 2 * 8 + line] = sums[i / 4][octet][i % 4];
    __syncthreads();
    const int row = 8 * octet + threadIdx.x / kColumns;
    if (row >= min(8 * octet + 8, args.rows) || column >= columns) continue;
    float total = 0;
#pragma unroll
    for (int part = 0; part < kQuantizedWarps; ++part) total += partial[part][row % 8][place];
    const auto value_at = [](const void* data, long long index) {
      return Format::unpack(static_cast<const unsigned short*>(data)[index]).x;
    };
    if (kBits == 8) total *= value_at(args.weight.scales, column);
    if (args.bias != nullptr) total += value_at(args.bias, column);
    if (args.residual != nullptr)
      total += value_at(args.residual, row * args.residual_stride + column);
    args.out[row * args.out_stride + column] = Format::pack(Activation::apply(total), 0.0F);
  }
}

}  // namespace at::inline sconce::native::cuda
