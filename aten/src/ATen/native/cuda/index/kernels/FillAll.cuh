#pragma once

#include <ATen/native/cuda/index/kernels/FillAllArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

template <class Args>
__global__ void __launch_bounds__(kMostFilled)
    fill_all(const c10::cuda::LaunchContext context, const __grid_constant__ Args args) {
  context.begin();
  context.release_dependents();
  const long long value = *args.value;
  if (!context.is_withheld()) *args.targets[threadIdx.x] = value;
}

}  // namespace at::inline sconce::native::cuda
