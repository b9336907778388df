#pragma once

#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

// Holds up its stream.
template <typename Nanoseconds>
__global__ void pause(const c10::cuda::LaunchContext context, const Nanoseconds duration) {
  context.begin();
  const auto now = [] {
    Nanoseconds time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  for (const Nanoseconds start = now(); now() - start < duration;) __nanosleep(1000);
}

}  // namespace at::inline sconce::native::cuda
