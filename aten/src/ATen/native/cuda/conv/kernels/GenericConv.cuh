#pragma once

#include <ATen/native/cuda/conv/kernels/DirectSum.cuh>

namespace at::inline sconce::native::cuda {

// Groups are the product's batches. A `position` counts pixels over all images, and a `term` counts
// channels over all taps.
template <typename T, ConvPass kPass>
__global__ void __launch_bounds__(kGenericThreads)
    generic_conv(const c10::cuda::LaunchContext context, const GenericConvArgs args) {
  using Sum = ProductSum<T>;
  context.begin();
  const ConvOperands& operands = args.operands;
  const ConvShape& shape = operands.shape;
  const int64_t ins = shape.in_channels;
  const int64_t outs = shape.out_channels;
  const auto element = [](void* data, ConvStrides strides, int64_t outer, int64_t channel,
                          int64_t pixel) -> T& {
    return static_cast<T*>(
        data)[outer * strides.outer + channel * strides.channel + pixel * strides.pixel];
  };
  const auto weight = [&](int64_t group, int64_t out, int64_t in, int64_t tap) -> T& {
    return element(operands.weight, shape.weight_strides(), group * outs + out, in, tap);
  };
  const auto output = [&](int64_t group, int64_t position, int64_t out) -> T& {
    return element(operands.output, shape.output_strides(), position / shape.out_pixels(),
                   group * outs + out, position % shape.out_pixels());
  };
  const auto window = [&](int64_t group, int64_t position, int64_t term) {
    const int64_t pixel = paired_pixel<false>(shape, position % shape.out_pixels(), term / ins);
    if (pixel < 0) return Sum(0);
    return Sum(element(operands.input, shape.input_strides(), position / shape.out_pixels(),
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
          return Sum(element(operands.output, shape.output_strides(), position / pixels,
                             group * outs + term % outs, pixel));
        },
        [&](int64_t group, int64_t term, int64_t in) {
          return Sum(weight(group, term % outs, in, term / outs));
        },
        [&](int64_t group, int64_t position, int64_t in, Sum sum) {
          T& result = element(operands.input, shape.input_strides(), position / pixels,
                              group * ins + in, position % pixels);
          // The zeros that stand for the gaps make NaN of a weight that is not finite.
          if constexpr (!kIsWhole<Sum>) {
            if (isnan(sum))
              sum = image_at<T, false>(operands, &result - static_cast<T*>(operands.input));
          }
          result = T(sum);
        });
  }
}

}  // namespace at::inline sconce::native::cuda
