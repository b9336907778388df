#pragma once

namespace at::inline sconce::native::cuda {

// As __syncthreads(), which has barrier 0, for kThreads of the block in whole warps.
template <int kThreads>
__device__ void sync_some(int barrier) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "n"(kThreads) : "memory");
}

}  // namespace at::inline sconce::native::cuda
