#pragma once

#include <ATen/native/cuda/common/kernels/Collective.cuh>
#include <ATen/native/cuda/common/kernels/Send.cuh>
#include <ATen/native/cuda/norm/kernels/NormArgs.h>

namespace at::inline sconce::native::cuda {

/// Merges a number over all the threads of a cluster, which lies along gridDim.y, up to twice.
/// Each warp posts its own to every block.
template <class Value>
class ClusterMerge {
 public:
  /// Call early, and wait_for_peers() as late as possible: a block must run before it gets post.
  static __device__ __forceinline__ void announce() {
    if (threadIdx.x == 0) {
#pragma unroll
      for (int call = 0; call < kCalls; ++call) {
        arrived(call).init(1);
        arrived(call).arrive_expecting(sizeof(Value) * warps() * gridDim.y);
      }
    }
    cluster::arrive_with_barriers(threadIdx.x == 0);
  }

  static __device__ __forceinline__ void wait_for_peers() { cluster::wait(); }

  template <class Reducer, int kCall>
  static __device__ __forceinline__ Value merge(Value value) {
    Value* const slots = inbox().of_warp[kCall];
    const unsigned lane = threadIdx.x % C10_WARP_SIZE;
    value = merge_warp<Reducer>(value);
    if (lane < gridDim.y)
      cluster::send(value, lane, slots + blockIdx.y * warps() + threadIdx.x / 32, arrived(kCall));
    arrived(kCall).wait(0);
    value = Reducer::identity();
#pragma unroll 1
    for (unsigned slot = lane; slot < warps() * gridDim.y; slot += C10_WARP_SIZE) {
      value = Reducer::merge(value, slots[slot]);
    }
    return merge_warp<Reducer>(value);
  }

 private:
  static constexpr int kCalls = 2;

  struct Inbox {
    uint64_t barriers[kCalls];
    Value of_warp[kCalls][kLargestCluster * 32];
  };

  static __device__ __forceinline__ Inbox& inbox() {
    __shared__ Inbox inbox;
    return inbox;
  }

  static __device__ __forceinline__ Barrier arrived(int call) {
    return Barrier{shared_address(inbox().barriers)}[call];
  }

  static __device__ __forceinline__ unsigned warps() { return blockDim.x / C10_WARP_SIZE; }
};

}  // namespace at::inline sconce::native::cuda
