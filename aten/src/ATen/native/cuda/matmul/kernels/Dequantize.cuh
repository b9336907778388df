#pragma once

#include <ATen/native/cuda/matmul/kernels/QuantizedArgs.h>
#include <c10/cuda/detail/LaunchContext.h>
#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>

namespace at::inline sconce::native::cuda {

// A block expands a row, and a thread eight values at a time.
template <typename T, int kBits>
__global__ void __launch_bounds__(kDequantizeThreads)
    dequantize_rows(const c10::cuda::LaunchContext context, const DequantizeArgs args) {
  struct alignas(16) Eight {
    T values[8];
  };
  context.begin();
  const math::QuantizedRows& weight = args.weight;
  const int depth = static_cast<int>(weight.depth);
  const unsigned char* const row = weight.row(blockIdx.x);
  const T* const scales = static_cast<const T*>(weight.scales) + blockIdx.x * weight.row_scales();
  T* const out = static_cast<T*>(args.out) + blockIdx.x * weight.depth;

  for (int first = threadIdx.x * 8; first < depth; first += kDequantizeThreads * 8) {
    const unsigned char* const bytes = row + first / 8 * kBits;
    unsigned long long bits = 0;
    if (!args.in_vectors) {
      for (int i = 0; i < min(depth - first, kBits); ++i) bits |= (0ULL + bytes[i]) << 8 * i;
    } else if (kBits == 8) {
      bits = *reinterpret_cast<const unsigned long long*>(bytes);
    } else {
      bits = *reinterpret_cast<const unsigned*>(bytes);
    }
    const int group = kBits == 8 ? 0 : first / static_cast<int>(weight.group_size);
    const float step = scales[2 * group];
    const float offset = kBits == 8 ? -0.0F : static_cast<float>(scales[2 * group + 1]);
    Eight eight;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int code = kBits == 8
                           ? static_cast<signed char>(bits >> 8 * i)
                           : static_cast<int>(bits >> math::int4_shift(i) & 15) - math::kInt4Zero;
      eight.values[i] = T(static_cast<float>(code) * step + offset);
    }
    if (args.in_vectors) {
      *reinterpret_cast<Eight*>(out + first) = eight;
    } else {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        if (first + i < depth) out[first + i] = eight.values[i];
      }
    }
  }
}

}  // namespace at::inline sconce::native::cuda
