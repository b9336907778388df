#pragma once

#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// Atomic, so that draws on different streams never share a key.
template <class Count>
__global__ void take_key(const c10::cuda::LaunchContext context, Count* count, Count* key) {
  context.begin();
  *key = atomicAdd(count, Count{1});
}

}  // namespace at::inline sconce::native::cuda
