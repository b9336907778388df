#pragma once

#include <ATen/native/cuda/common/kernels/Packed16.cuh>
#include <ATen/native/cuda/matmul/kernels/GenericProduct.cuh>

// For products so small that calling cuBLASLt takes longer than computing them. Each block is one
// warp, which gathers its fragments straight from operands of any layout and alignment.
namespace at::inline sconce::native::cuda {

template <typename Activation, typename Format, typename T>
__global__ void __launch_bounds__(32)
    small_gemm(const c10::cuda::LaunchContext context, const GenericGemmArgs args) {
  constexpr int kStepsInFlight = 4;
  context.begin();
  const int rows = args.sizes.m;
  const int columns = args.sizes.n;
  const int depth = args.sizes.k;
  const int batch = blockIdx.z;
  const int quarter = threadIdx.x % 4;
  const int row = blockIdx.y * kSmallTileRows + threadIdx.x / 4;
  const int first_column = blockIdx.x * kSmallTileColumns;
  // Rows and columns past the end repeat the last one, and are dropped when storing.
  const T* const upper = &element_of<T>(args.a, batch, min(row, rows - 1), 0);
  const T* const lower = &element_of<T>(args.a, batch, min(row + 8, rows - 1), 0);
  const T* const column =
      &element_of<T>(args.b, batch, 0, min(first_column + int(threadIdx.x / 4), columns - 1));

  float sums[4] = {};
  for (int start = 0; start < depth; start += 16 * kStepsInFlight) {
    const auto fragment = [&](const T* line, int stride, int step) {
      const auto term = [&](int i) -> unsigned {
        const int k = start + 16 * step + 4 * quarter + i;
        const unsigned bits = line[min(k, depth - 1) * stride].x;
        return k < depth ? bits : 0;
      };
      return uint2{term(0) | term(1) << 16, term(2) | term(3) << 16};
    };
    uint2 loaded[kStepsInFlight][3];
#pragma unroll
    for (int step = 0; step < kStepsInFlight; ++step) {
      loaded[step][0] = fragment(upper, args.a.column_stride, step);
      loaded[step][1] = fragment(lower, args.a.column_stride, step);
      loaded[step][2] = fragment(column, args.b.row_stride, step);
    }
#pragma unroll
    for (const auto& step : loaded) multiply_fragments<Format>(sums, step[0], step[1], step[2]);
  }

  // All of the epilogue's loads come before the first store, which might alias them.
  const auto row_of = [&](int i) { return row + i / 2 * 8; };
  const auto column_of = [&](int i) { return first_column + 2 * quarter + i % 2; };
  T results[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    results[i] = finished<Activation, T>(args, batch, min(row_of(i), rows - 1),
                                         min(column_of(i), columns - 1), sums[i]);
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (row_of(i) < rows && column_of(i) < columns) {
      element_of<T>(args.out, batch, row_of(i), column_of(i)) = results[i];
    }
  }
}

}  // namespace at::inline sconce::native::cuda
