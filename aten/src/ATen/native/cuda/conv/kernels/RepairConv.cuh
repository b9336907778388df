#pragma once

#include <ATen/native/cuda/matmul/kernels/GenericProduct.cuh>

// Follows a library's kernel that makes NaN outside an infinity's own windows, or clamps
// infinities. It reads the results, and computes again those that are NaN or at the clamp.
namespace at::inline sconce::native::cuda {

template <typename T, bool kForward>
__device__ __noinline__ T recomputed(const RepairConvArgs& args, int64_t index) {
  using Sum = ProductSum<T>;
  const ConvShape& shape = args.shape;
  const ConvStrides to = kForward ? shape.output_strides() : shape.input_strides();
  const ConvStrides from = kForward ? shape.input_strides() : shape.output_strides();
  const ConvStrides filter = shape.weight_strides();
  const int64_t made = kForward ? shape.out_channels : shape.in_channels;
  const int64_t summed = kForward ? shape.in_channels : shape.out_channels;
  const int64_t channel = index / to.channel % (shape.groups * made);
  const int64_t pixel = index / to.pixel % (kForward ? shape.out_pixels() : shape.in_pixels());
  const int64_t first = channel / made * summed;
  const T* image =
      static_cast<const T*>(args.image) + index / to.outer * from.outer + first * from.channel;
  const T* weight =
      static_cast<const T*>(args.weight) +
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
  if (args.bias != nullptr) sum += Sum(static_cast<const T*>(args.bias)[channel]);
  if (args.residual != nullptr) sum += Sum(static_cast<const T*>(args.residual)[index]);
  return T(activate(sum, args.activation));
}

template <typename T, bool kForward>
__global__ void __launch_bounds__(kGenericThreads, 4)
    repair_conv(const c10::cuda::LaunchContext context,
                const __grid_constant__ RepairConvArgs args) {
  using Sum = ProductSum<T>;
  constexpr int kWidth = kRepairBytes / sizeof(T);
  context.begin();
  const int64_t start = (int64_t{blockIdx.x} * kGenericThreads + threadIdx.x) * kWidth;
  T* const results = static_cast<T*>(args.result);
  const Sum largest = args.largest;
  const auto is_suspect = [&](Sum value) {
    return isnan(value) || value == largest || value == -largest;
  };
  if (start + kWidth <= args.count) {
    uint4 words[kRepairBytes / 16];
#pragma unroll
    for (int i = 0; i < kRepairBytes / 16; ++i)
      words[i] = reinterpret_cast<const uint4*>(results + start)[i];
    T values[kWidth];
    memcpy(values, words, kRepairBytes);
    bool any = false;
#pragma unroll
    for (const T value : values) any |= is_suspect(Sum(value));
    if (!any) return;
  }
#pragma unroll 1
  for (int64_t index = start; index < start + kWidth && index < args.count; ++index) {
    if (is_suspect(Sum(results[index]))) results[index] = recomputed<T, kForward>(args, index);
  }
}

}  // namespace at::inline sconce::native::cuda
