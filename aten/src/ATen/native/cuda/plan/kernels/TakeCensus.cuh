#pragma once

#include <ATen/native/cuda/plan/kernels/Census.h>
#include <c10/cuda/detail/LaunchContext.h>
#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>

namespace at::inline sconce::native::cuda {

template <typename T>
__global__ void __launch_bounds__(kCensusThreads)
    take_census(const c10::cuda::LaunchContext context, const CensusArgs args) {
  context.begin();
  const auto [elements, count, largest, total] = args;
  Census own{};
  const int64_t step = int64_t{gridDim.x} * kCensusThreads;
  for (int64_t i = int64_t{blockIdx.x} * kCensusThreads + threadIdx.x; i < count; i += step) {
    const double value = static_cast<double>(static_cast<const T*>(elements)[i]);
    own.zeros += value == 0;
    own.nans += value != value;
    own.positive_infinities += value > largest;
    own.negative_infinities += value < -largest;
    own.clamped += value == largest || value == -largest;
  }
  const auto add = [](int64_t& to, long long amount) {
    for (int lanes = 16; lanes > 0; lanes /= 2) amount += __shfl_xor_sync(~0U, amount, lanes);
    if (threadIdx.x % 32 == 0 && amount != 0)
      atomicAdd(reinterpret_cast<unsigned long long*>(&to), amount);
  };
  add(total->zeros, own.zeros);
  add(total->nans, own.nans);
  add(total->positive_infinities, own.positive_infinities);
  add(total->negative_infinities, own.negative_infinities);
  add(total->clamped, own.clamped);
}

}  // namespace at::inline sconce::native::cuda
