#pragma once

#include <ATen/native/cuda/attention/kernels/AttentionArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

// Finishes a row of the result for each blockIdx.x, in a fixed order. A warp takes 32 features.
template <class T>
__global__ void __launch_bounds__(32) merge_splits(const c10::cuda::LaunchContext context,
                                                   const __grid_constant__ AttentionArgs args) {
  using Sum = math::opmath_t<T>;
  const int query = blockIdx.x % args.queries;
  const int head = blockIdx.x / args.queries % args.heads;
  const int batch = blockIdx.x / args.queries / args.heads;
  const int column = blockIdx.y * 32 + threadIdx.x;
  const Sum exponent = sizeof(Sum) == 8 ? Sum(math::kLog2E) : Sum(args.exponent);
  context.begin();
  context.release_dependents();

  Sum peak = -math::infinity<Sum>();
  Sum total = 0;
  Sum sum = 0;
  if (column >= args.value_size) return;
  // No load depends on another, so a round costs one trip to the L2.
  constexpr int kAtOnce = 16;
  for (int first = 0; first < args.splits; first += kAtOnce) {
    Sum peaks[kAtOnce], totals[kAtOnce], sums[kAtOnce];
    const Sum earlier = peak;
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      const Sum* const partial =
          partial_of<Sum>(args, batch, head, query, min(first + i, args.splits - 1));
      sums[i] = partial[column];
      peaks[i] = partial[args.value_size];
      totals[i] = partial[args.value_size + 1];
      peak = fmax(peak, peaks[i]);
    }
    const Sum shift = peak == -math::infinity<Sum>() ? 0 : peak;
    const Sum factor = math::quick_exp2((earlier - shift) * exponent);
    total *= factor;
    sum *= factor;
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      const Sum weight =
          first + i < args.splits ? math::quick_exp2((peaks[i] - shift) * exponent) : 0;
      total += weight * totals[i];
      sum += weight * sums[i];
    }
  }
  args.out.row<T>(batch, head, query)[column] = math::cast<T>(total == 0 ? 0 : sum / total);
}

}  // namespace at::inline sconce::native::cuda
