#pragma once

#include <ATen/native/cuda/common/kernels/CachePolicy.cuh>
#include <ATen/native/cuda/matmul/kernels/ProjectionArgs.h>

namespace at::inline sconce::native::cuda {

// A thread's results for one row of each half of a tile, and kRows neighbours of the input.
// Making it loads what the sums are scaled by and added to, so it is made before they are ready.
template <typename Activation, typename Format, int kBits, int kRows>
class ProjectedPair {
 public:
  __device__ __forceinline__ ProjectedPair(const ProjectionArgs& args, int column, int row)
      : column_(column), row_(row) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (!args.has_row(column, half)) continue;
      const int own = args.weight_row(column, half);
      if (kBits == 8) scales_[half] = args.scales[own];
      if (args.bias != nullptr) biases_[half] = args.bias[own];
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        if (args.residual != nullptr && row + i < args.rows)
          residuals_[i][half] = args.residual[(row + i) * args.columns + own];
      }
    }
  }

  static __device__ __forceinline__ void prefetch_terms(const ProjectionArgs& args, int column) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (!args.has_row(column, half)) continue;
      if (kBits == 8) prefetch(args.scales + args.weight_row(column, half));
      if (args.bias != nullptr) prefetch(args.bias + args.weight_row(column, half));
    }
  }

  __device__ __forceinline__ void store(const ProjectionArgs& args,
                                        const float (&sums)[kRows][2]) const {
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const auto value = [](unsigned short bits) { return Format::unpack(bits).x; };
      const auto total = [&](int half) {
        return fmaf(sums[i][half], kBits == 8 ? value(scales_[half]) : 1,
                    value(biases_[half]) + value(residuals_[i][half]));
      };
      const int row = row_ + i;
      if (row >= args.rows || !args.has_row(column_, 0)) continue;
      unsigned short* const out = args.out + row * args.columns + column_;
      const float first = Activation::apply(args.gate == 0 ? total(0) : total(1));
      const float second = args.gate == 0 ? total(1) : total(0);
      out[0] = Format::pack(args.is_gated ? first * second : first, 0);
      if (!args.is_gated && args.has_row(column_, 1))
        out[args.half_rows] = Format::pack(Activation::apply(second), 0);
    }
  }

 private:
  int column_, row_;
  unsigned short scales_[2]{}, biases_[2]{}, residuals_[kRows][2]{};
};

}  // namespace at::inline sconce::native::cuda
