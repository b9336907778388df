#pragma once

#include <ATen/native/cuda/index/kernels/SearchArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

template <class T>
__global__ __launch_bounds__(kSearchThreads) void search_lines(
    const c10::cuda::LaunchContext context, const SearchArgs args) {
  context.begin();
  const int64_t position = int64_t{blockIdx.x} * kSearchThreads + threadIdx.x;
  if (position >= args.search.count) return;
  const int64_t line = position >> 31 == 0
                           ? args.values_per_line.quotient(static_cast<uint32_t>(position))
                           : args.values_per_line.quotient(position);
  args.search.find<T>(line, position);
}

}  // namespace at::inline sconce::native::cuda
