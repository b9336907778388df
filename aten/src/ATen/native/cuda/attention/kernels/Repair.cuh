#pragma once

#include <ATen/math/AttentionRepair.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

struct WholeBlock {
  int lane;
  int lanes;

  static __device__ __forceinline__ bool any(bool flag) { return __syncthreads_or(flag) != 0; }
};

/// Blocks may write to one element, but then agree on it. The bound keeps the seldom used paths
/// from taking the registers that would let all blocks run at once.
template <class T, class Mask>
__global__ void __launch_bounds__(math::AttentionRepair::kThreads, 8)
    repair_attention(const c10::cuda::LaunchContext context, const math::AttentionRepair args) {
  context.begin();
  context.release_dependents();
  math::RepairTask<T, Mask, WholeBlock>(args, blockIdx.x, {int(threadIdx.x), int(blockDim.x)})
      .run();
}

}  // namespace at::inline sconce::native::cuda
