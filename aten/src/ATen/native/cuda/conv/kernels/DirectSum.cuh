#pragma once

// One floating-point result from its own terms alone, as the CPU sums it: the padding of an input
// counts as zeros, and the gaps and edges of a transposed convolution as nothing.

#include <ATen/native/cuda/conv/kernels/GenericConvArgs.h>
#include <ATen/native/cuda/matmul/kernels/GenericProduct.cuh>

namespace at::inline sconce::native::cuda {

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

template <typename T>
__device__ ProductSum<T> weight_gradient_at(const ConvOperands& operands, int64_t index) {
  using Sum = ProductSum<T>;
  const ConvShape& shape = operands.shape;
  const ConvStrides in = shape.input_strides();
  const ConvStrides out = shape.output_strides();
  const ConvStrides filter = shape.weight_strides();
  const int64_t channel = index / filter.outer;
  const int64_t in_channel =
      channel / shape.out_channels * shape.in_channels + index / filter.channel % shape.in_channels;
  const T* input = static_cast<const T*>(operands.input) + in_channel * in.channel;
  const T* output = static_cast<const T*>(operands.output) + channel * out.channel;

  Sum sum = 0;
  for (int64_t pixel = 0; pixel < shape.out_pixels() && !isnan(sum); ++pixel) {
    const int64_t paired = paired_pixel<false>(shape, pixel, index / filter.pixel % shape.taps());
    for (int64_t i = 0; i < shape.batch; ++i) {
      const Sum value = paired < 0 ? Sum(0) : Sum(input[i * in.outer + paired * in.pixel]);
      sum += value * Sum(output[i * out.outer + pixel * out.pixel]);
    }
  }
  return sum;
}

template <typename T, bool kForward>
__device__ ProductSum<T> image_at(const ConvOperands& operands, int64_t index) {
  using Sum = ProductSum<T>;
  const ConvShape& shape = operands.shape;
  const ConvStrides to = kForward ? shape.output_strides() : shape.input_strides();
  const ConvStrides from = kForward ? shape.input_strides() : shape.output_strides();
  const ConvStrides filter = shape.weight_strides();
  const int64_t made = kForward ? shape.out_channels : shape.in_channels;
  const int64_t summed = kForward ? shape.in_channels : shape.out_channels;
  const int64_t channel = index / to.channel % (shape.groups * made);
  const int64_t pixel = index / to.pixel % (kForward ? shape.out_pixels() : shape.in_pixels());
  const int64_t first = channel / made * summed;
  const T* image = static_cast<const T*>(kForward ? operands.input : operands.output) +
                   index / to.outer * from.outer + first * from.channel;
  const T* weight =
      static_cast<const T*>(operands.weight) +
      (kForward ? channel * filter.outer : first * filter.outer + channel % made * filter.channel);

  Sum sum = 0;
  for (int64_t tap = 0; tap < shape.taps() && !isnan(sum); ++tap) {
    const int64_t paired = paired_pixel<!kForward>(shape, pixel, tap);
    if (paired < 0 && !kForward) continue;
    for (int64_t i = 0; i < summed; ++i) {
      const Sum value = paired < 0 ? Sum(0) : Sum(image[i * from.channel + paired * from.pixel]);
      sum +=
          value * Sum(weight[i * (kForward ? filter.channel : filter.outer) + tap * filter.pixel]);
    }
  }
  return sum;
}

}  // namespace at::inline sconce::native::cuda
