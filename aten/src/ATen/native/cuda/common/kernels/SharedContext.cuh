#pragma once

// A user's elementwise function takes no launch context, so its assertions find one here.
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

__device__ __forceinline__ c10::cuda::LaunchContext& shared_launch_context() {
  __shared__ alignas(c10::cuda::LaunchContext) char bytes[sizeof(c10::cuda::LaunchContext)];
  return *reinterpret_cast<c10::cuda::LaunchContext*>(bytes);
}

__device__ __forceinline__ void share_launch_context(const c10::cuda::LaunchContext& context) {
  if (threadIdx.x == 0) shared_launch_context() = context;
  __syncthreads();
}

}  // namespace at::inline sconce::native::cuda

#define sconce_launch_context (::at::native::cuda::shared_launch_context())
