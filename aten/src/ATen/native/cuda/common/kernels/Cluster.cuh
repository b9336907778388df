#pragma once

// The blocks of a cluster: their barrier, and each other's shared memory.
namespace at::inline sconce::native::cuda::cluster {

inline __device__ void arrive() { asm volatile("barrier.cluster.arrive;" ::: "memory"); }
inline __device__ void wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

// Shows the peers only the barriers that this thread has initialised, which spares a flush of the
// L1.
inline __device__ void arrive_with_barriers(bool has_initialised) {
  if (has_initialised) asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  __syncwarp();
  asm volatile("barrier.cluster.arrive.relaxed.aligned;");
}

// Before Hopper a cluster is one block.
inline __device__ void sync() {
#if __CUDA_ARCH__ >= 900
  arrive();
  wait();
#else
  __syncthreads();
#endif
}

inline __device__ unsigned rank() {
  unsigned own;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(own));
  return own;
}

// Where a block has what this one has at that place in its shared memory.
inline __device__ unsigned in_block(unsigned block, unsigned address) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
  return address;
}

inline __device__ const float* in_block([[maybe_unused]] int block, const float* own) {
#if __CUDA_ARCH__ >= 900
  asm("mapa.u64 %0, %0, %1;" : "+l"(own) : "r"(block));
#endif
  return own;
}

}  // namespace at::inline sconce::native::cuda::cluster
