#pragma once

#include <ATen/native/cuda/conv/kernels/DirectSum.cuh>

// Follows a library's kernel that may make NaN where an infinity is no term, or clamps
// infinities. It reads the results, and computes again those that are NaN or at the clamp.
namespace at::inline sconce::native::cuda {

template <typename Activation, typename T, ConvPass kPass>
__device__ __noinline__ T recomputed(const RepairConvArgs& args, int64_t index) {
  using Sum = ProductSum<T>;
  if constexpr (kPass == ConvPass::WeightGradient) {
    return T(weight_gradient_at<T>(args.operands, index));
  } else {
    constexpr bool kForward = kPass == ConvPass::Forward;
    const ConvShape& shape = args.operands.shape;
    const int64_t channels = shape.groups * (kForward ? shape.out_channels : shape.in_channels);
    const int64_t channel =
        index / (kForward ? shape.output_strides() : shape.input_strides()).channel % channels;
    Sum sum = image_at<T, kForward>(args.operands, index);
    if (args.bias != nullptr) sum += Sum(static_cast<const T*>(args.bias)[channel]);
    if (args.residual != nullptr) sum += Sum(static_cast<const T*>(args.residual)[index]);
    return T(Activation::apply(sum));
  }
}

template <typename Activation, typename T, ConvPass kPass>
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
    if (is_suspect(Sum(results[index])))
      results[index] = recomputed<Activation, T, kPass>(args, index);
  }
}

}  // namespace at::inline sconce::native::cuda
