#pragma once

#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

// Starting the next kernel takes longer than all of a small one. Call it after begin().
inline __device__ void release_if_small(const c10::cuda::LaunchContext& context) {
  constexpr unsigned kMostBlocks = 32;
  if (gridDim.x <= kMostBlocks) context.release_dependents();
}

}  // namespace at::inline sconce::native::cuda
