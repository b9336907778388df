#pragma once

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
    return 0.0F;
  } else if constexpr (T(1) / T(2) != 0) {
    return T(0);
  } else {
    return uint64_t{0};  // Wraps, as T would.
  }
}

template <typename T>
using ProductSum = decltype(zero_sum<T>());

// Calls store(batch, i, j, the sum over l of left(batch, i, l) * right(batch, l, j)).
template <typename Sum, typename Left, typename Right, typename Store>
__device__ void tiled_product(ProductSizes sizes, Left left, Right right, Store store) {
  constexpr int kRowsAtOnce = kGenericThreads / kGenericTile;
  __shared__ Sum lefts[kGenericTile][kGenericTile];
  __shared__ Sum rights[kGenericTile][kGenericTile];
  const int x = threadIdx.x % kGenericTile;
  const int y = threadIdx.x / kGenericTile;
  const int64_t down = (sizes.m + kGenericTile - 1) / kGenericTile;
  const int64_t across = (sizes.n + kGenericTile - 1) / kGenericTile;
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
template <typename T>
__device__ T finished(const GenericGemmArgs& args, int64_t batch, int64_t i, int64_t j,
                      ProductSum<T> sum) {
  using Sum = ProductSum<T>;
  constexpr bool kIsInteger = Sum(1) / Sum(2) == 0;
  const Sum beta = kIsInteger ? Sum(args.integer_beta) : Sum(args.real_beta);
  sum *= kIsInteger ? Sum(args.integer_alpha) : Sum(args.real_alpha);
  if (args.addend.data != nullptr) sum += beta * Sum(element_of<T>(args.addend, batch, i, j));
  if (args.bias.data != nullptr) sum += Sum(element_of<T>(args.bias, batch, i, j));
  if constexpr (kIsInteger) {
    return activate(T(sum), args.activation);
  } else {
    return T(activate(sum, args.activation));
  }
}

template <typename T>
__global__ void __launch_bounds__(kGenericThreads)
    generic_gemm(const c10::cuda::LaunchContext context, const GenericGemmArgs args) {
  using Sum = ProductSum<T>;
  context.begin();
  tiled_product<Sum>(
      args.sizes,
      [&](int64_t batch, int64_t i, int64_t l) { return Sum(element_of<T>(args.a, batch, i, l)); },
      [&](int64_t batch, int64_t l, int64_t j) { return Sum(element_of<T>(args.b, batch, l, j)); },
      [&](int64_t batch, int64_t i, int64_t j, Sum sum) {
        element_of<T>(args.out, batch, i, j) = finished<T>(args, batch, i, j, sum);
      });
}

// The pixel that `tap` pairs with `pixel`: the input's, or with kFromInput the output's. -1 if
// none.
template <bool kFromInput>
__device__ int64_t paired_pixel(const ConvShape& shape, int64_t pixel, int64_t tap) {
  int64_t paired = 0;
  int64_t step = 1;
  const auto place = [&](const ConvAxis& axis) {
    const int64_t own_size = kFromInput ? axis.in : axis.out;
    const int64_t paired_size = kFromInput ? axis.out : axis.in;
    int64_t position = axis.source(pixel % own_size, tap % axis.filter);
    if constexpr (kFromInput) {
      const int64_t reach = pixel % own_size - axis.source(0, tap % axis.filter);
      position = reach % axis.stride == 0 ? reach / axis.stride : -1;
    }
    pixel /= own_size;
    tap /= axis.filter;
    paired += position * step;
    step *= paired_size;
    return position >= 0 && position < paired_size;
  };
  return place(shape.width) && place(shape.height) && place(shape.depth) ? paired : -1;
}

// Groups are the product's batches. A `position` counts pixels over all images, and a `term` counts
// channels over all taps.
template <typename T, ConvPass kPass>
__global__ void __launch_bounds__(kGenericThreads)
    generic_conv(const c10::cuda::LaunchContext context, const GenericConvArgs args) {
  using Sum = ProductSum<T>;
  context.begin();
  const ConvShape& shape = args.shape;
  const int64_t ins = shape.in_channels;
  const int64_t outs = shape.out_channels;
  const auto element = [](void* data, ConvStrides strides, int64_t outer, int64_t channel,
                          int64_t pixel) -> T& {
    return static_cast<T*>(
        data)[outer * strides.outer + channel * strides.channel + pixel * strides.pixel];
  };
  const auto weight = [&](int64_t group, int64_t out, int64_t in, int64_t tap) -> T& {
    return element(args.weight, shape.weight_strides(), group * outs + out, in, tap);
  };
  const auto output = [&](int64_t group, int64_t position, int64_t out) -> T& {
    return element(args.output, shape.output_strides(), position / shape.out_pixels(),
                   group * outs + out, position % shape.out_pixels());
  };
  const auto window = [&](int64_t group, int64_t position, int64_t term) {
    const int64_t pixel = paired_pixel<false>(shape, position % shape.out_pixels(), term / ins);
    if (pixel < 0) return Sum(0);
    return Sum(element(args.input, shape.input_strides(), position / shape.out_pixels(),
                       group * ins + term % ins, pixel));
  };

  if constexpr (kPass == ConvPass::Forward) {
    tiled_product<Sum>(
        args.sizes, window,
        [&](int64_t group, int64_t term, int64_t out) {
          return Sum(weight(group, out, term % ins, term / ins));
        },
        [&](int64_t group, int64_t position, int64_t out, Sum sum) {
          output(group, position, out) = T(sum);
        });
  } else if constexpr (kPass == ConvPass::WeightGradient) {
    tiled_product<Sum>(
        args.sizes,
        [&](int64_t group, int64_t out, int64_t position) {
          return Sum(output(group, position, out));
        },
        window,
        [&](int64_t group, int64_t out, int64_t term, Sum sum) {
          weight(group, out, term % ins, term / ins) = T(sum);
        });
  } else {
    const int64_t pixels = shape.in_pixels();
    tiled_product<Sum>(
        args.sizes,
        [&](int64_t group, int64_t position, int64_t term) {
          const int64_t pixel = paired_pixel<true>(shape, position % pixels, term / outs);
          if (pixel < 0) return Sum(0);
          return Sum(element(args.output, shape.output_strides(), position / pixels,
                             group * outs + term % outs, pixel));
        },
        [&](int64_t group, int64_t term, int64_t in) {
          return Sum(weight(group, term % outs, in, term / outs));
        },
        [&](int64_t group, int64_t position, int64_t in, Sum sum) {
          element(args.input, shape.input_strides(), position / pixels, group * ins + in,
                  position % pixels) = T(sum);
        });
  }
}

}  // namespace at::inline sconce::native::cuda
