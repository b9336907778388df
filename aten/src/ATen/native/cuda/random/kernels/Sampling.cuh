#pragma once

#include <ATen/native/cuda/random/kernels/SamplingArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

template <class T, math::Chances kKind>
__global__ __launch_bounds__(kMostChanceThreads) void check_chances(
    const c10::cuda::LaunchContext context, const CheckChancesArgs args) {
  using Value = math::opmath_t<T>;
  context.begin();
  const T* const chances = static_cast<const T*>(args.chances);
  const int64_t start = blockIdx.x * args.per_block;
  const int64_t end = math::min(start + args.per_block, args.count);
  int64_t first_bad = end;
  bool any_positive = false;
  for (int64_t first = start + threadIdx.x; first < end; first += kChancesInFlight * blockDim.x) {
    Value values[kChancesInFlight];
#pragma unroll
    for (int i = 0; i < kChancesInFlight; ++i) {
      const int64_t position = first + i * blockDim.x;
      values[i] = position < end ? static_cast<Value>(chances[position]) : Value(0);
    }
#pragma unroll
    for (int i = 0; i < kChancesInFlight; ++i) {
      if (!math::is_valid(kKind, values[i]) && first_bad == end) first_bad = first + i * blockDim.x;
      // A bad value counts, so that it is the one that is reported.
      any_positive |= values[i] != 0;
    }
  }
  const auto fail = [&](double value, int64_t position) {
    context.fail(c10::cuda::FailureKind::Assertion, kKind, value, position);
  };
  if (first_bad != end) fail(static_cast<Value>(chances[first_bad]), first_bad);
  if constexpr (kKind == math::Chances::Weights) {
    if (__syncthreads_or(any_positive) == 0 && threadIdx.x == 0) fail(0, start);
  }
}

template <int kThreads>
__global__ __launch_bounds__(kThreads) void pick_categories(const c10::cuda::LaunchContext context,
                                                            const PickArgs args) {
  context.begin();
  const int64_t index = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (index >= args.draws.count) return;
  args.draws.pick(args.key_on_device != nullptr ? *args.key_on_device : +args.key, index);
}

}  // namespace at::inline sconce::native::cuda
