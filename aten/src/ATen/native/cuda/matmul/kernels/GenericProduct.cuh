#pragma once

#include <ATen/ceil_div.h>
#include <ATen/native/cuda/matmul/kernels/GenericProductArgs.h>
#include <c10/cuda/detail/LaunchContext.h>
#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>

// The route of last resort: a tiled product over operands given as functions of 64-bit indices. It
// takes the integers, and whatever the vendors' libraries refuse.
namespace at::inline sconce::native::cuda {

template <typename T>
__device__ auto zero_sum() {
  if constexpr (__is_class(T)) {
    static_assert(sizeof(T) == 2, "only the 16-bit formats are summed in float");
    return 0.0F;
  } else if constexpr (T(1) / T(2) != 0) {
    return T(0);
  } else {
    return uint64_t{0};  // Wraps, as T would.
  }
}

template <typename T>
using ProductSum = decltype(zero_sum<T>());

template <typename Sum>
inline constexpr bool kIsWhole = Sum(1) / Sum(2) == 0;

// Calls store(batch, i, j, the sum over l of left(batch, i, l) * right(batch, l, j)).
template <typename Sum, typename Left, typename Right, typename Store>
__device__ void tiled_product(ProductSizes sizes, Left left, Right right, Store store) {
  constexpr int kRowsAtOnce = kGenericThreads / kGenericTile;
  __shared__ Sum lefts[kGenericTile][kGenericTile];
  __shared__ Sum rights[kGenericTile][kGenericTile];
  const int x = threadIdx.x % kGenericTile;
  const int y = threadIdx.x / kGenericTile;
  const int64_t down = ceil_div(sizes.m, kGenericTile);
  const int64_t across = ceil_div(sizes.n, kGenericTile);
  for (int64_t tile = blockIdx.x; tile < sizes.batch * down * across; tile += gridDim.x) {
    const int64_t batch = tile / across / down;
    const int64_t top = tile / across % down * kGenericTile;
    const int64_t column = tile % across * kGenericTile + x;
    Sum sums[kGenericTile / kRowsAtOnce] = {};
    for (int64_t start = 0; start < sizes.k; start += kGenericTile) {
#pragma unroll 1
      for (int i = y; i < kGenericTile; i += kRowsAtOnce) {
        lefts[i][x] =
            top + i < sizes.m && start + x < sizes.k ? left(batch, top + i, start + x) : 0;
        rights[i][x] =
            start + i < sizes.k && column < sizes.n ? right(batch, start + i, column) : 0;
      }
      __syncthreads();
#pragma unroll
      for (int i = 0; i < kGenericTile / kRowsAtOnce; ++i) {
        Sum part = 0;
#pragma unroll 8
        for (int l = 0; l < kGenericTile; ++l) part += lefts[y + i * kRowsAtOnce][l] * rights[l][x];
        sums[i] += part;
      }
      __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < kGenericTile / kRowsAtOnce; ++i) {
      const int64_t row = top + y + i * kRowsAtOnce;
      if (row < sizes.m && column < sizes.n) store(batch, row, column, sums[i]);
    }
  }
}

template <typename T>
__device__ T& element_of(const StridedMatrix& matrix, int64_t batch, int64_t i, int64_t j) {
  return static_cast<T*>(
      matrix.data)[batch * matrix.batch_stride + i * matrix.row_stride + j * matrix.column_stride];
}

// Applies the epilogue to one element of the product.
template <typename Activation, typename T>
__device__ T finished(const GenericGemmArgs& args, int64_t batch, int64_t i, int64_t j,
                      ProductSum<T> sum) {
  using Sum = ProductSum<T>;
  const Sum beta = kIsWhole<Sum> ? Sum(args.integer_beta) : Sum(args.real_beta);
  sum *= kIsWhole<Sum> ? Sum(args.integer_alpha) : Sum(args.real_alpha);
  if (args.addend.data != nullptr) sum += beta * Sum(element_of<T>(args.addend, batch, i, j));
  if (args.bias.data != nullptr) sum += Sum(element_of<T>(args.bias, batch, i, j));
  if constexpr (kIsWhole<Sum>) {
    return Activation::apply(T(sum));
  } else {
    return T(Activation::apply(sum));
  }
}

template <typename Activation, typename T>
__global__ void __launch_bounds__(kGenericThreads)
    generic_gemm(const c10::cuda::LaunchContext context, const GenericGemmArgs args) {
  using Sum = ProductSum<T>;
  context.begin();
  tiled_product<Sum>(
      args.sizes,
      [&](int64_t batch, int64_t i, int64_t l) { return Sum(element_of<T>(args.a, batch, i, l)); },
      [&](int64_t batch, int64_t l, int64_t j) { return Sum(element_of<T>(args.b, batch, l, j)); },
      [&](int64_t batch, int64_t i, int64_t j, Sum sum) {
        element_of<T>(args.out, batch, i, j) = finished<Activation, T>(args, batch, i, j, sum);
      });
}

}  // namespace at::inline sconce::native::cuda
