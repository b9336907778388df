#pragma once

#include <ATen/native/cuda/common/kernels/CachePolicy.cuh>
#include <ATen/native/cuda/common/kernels/Cluster.cuh>
#include <ATen/native/cuda/common/kernels/SharedAddress.cuh>
#include <ATen/native/cuda/common/kernels/TensorMap.h>

// Hopper's tensor copy engine and the barriers it reports to. Shared memory is named by 32-bit
// addresses throughout. Loads fill what lies outside a tensor with zeros; stores leave it out.
namespace at::inline sconce::native::cuda {

struct Barrier {
  unsigned address;

  __device__ Barrier operator[](int index) const { return {address + 8 * index}; }
  __device__ void init(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals)
                 : "memory");
  }
  __device__ void arrive() const {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory");
  }
  __device__ void arrive_in_block(unsigned block) const {
    asm volatile(
        "mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(cluster::in_block(block, address))
        : "memory");
  }
  __device__ void arrive_expecting(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
  }
  // Waits for phase number `phase` to end. Only the parity counts, and phase -1 has always ended.
  __device__ void wait(unsigned phase) const {
    asm volatile(
        "{.reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
        "@!done bra again;}" ::"r"(address),
        "r"(phase & 1)
        : "memory");
  }
};

// Shows this thread's writes to shared memory to the copy engine and the tensor cores.
inline __device__ void publish_shared() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

namespace tma {

// True in one lane of a whole warp. Chosen any other way, it would issue each copy from a loop over
// the lanes that might be active.
inline __device__ bool elect() {
  unsigned is_chosen;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p;}"
               : "=r"(is_chosen));
  return is_chosen != 0;
}

inline __device__ void prefetch_map(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// Into the L2 only, so it is safe while an earlier kernel may still write the tensor.
inline __device__ void prefetch(const TensorMap& map, int x, int y, int z) {
  asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(&map), "r"(x),
               "r"(y), "r"(z)
               : "memory");
}

// The same for adjacent bytes, in multiples of 16.
inline __device__ void prefetch(const void* from, int bytes, Keep keep) {
  asm volatile("cp.async.bulk.prefetch.L2.global.L2::cache_hint [%0], %1, %2;" ::"l"(from),
               "r"(bytes), "l"(policy(keep)));
}

inline __device__ void load(unsigned to, Barrier barrier, const TensorMap& map, int x, int y, int z,
                            Keep keep = Keep::Normally) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
      " [%0], [%1, {%3, %4, %5}], [%2], %6;" ::"r"(to),
      "l"(&map), "r"(barrier.address), "r"(x), "r"(y), "r"(z), "l"(policy(keep))
      : "memory");
}

inline __device__ void load(unsigned to, Barrier barrier, const TensorMap& map, int4 corner,
                            Keep keep = Keep::Normally) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
      " [%0], [%1, {%3, %4, %5, %6}], [%2], %7;" ::"r"(to),
      "l"(&map), "r"(barrier.address), "r"(corner.x), "r"(corner.y), "r"(corner.z), "r"(corner.w),
      "l"(policy(keep))
      : "memory");
}

// To the same place in this block and its neighbour in the cluster, each of whose barriers is told.
inline __device__ void load_for_pair(unsigned to, Barrier barrier, const TensorMap& map, int x,
                                     int y, int z) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::"
      "cluster"
      " [%0], [%1, {%3, %4, %5}], [%2], %6;" ::"r"(to),
      "l"(&map), "r"(barrier.address), "r"(x), "r"(y), "r"(z),
      "h"(static_cast<unsigned short>(3 << (cluster::rank() & ~1)))
      : "memory");
}

struct Pixel {
  int x, y, image;
};

// Loads one tap of the filter for a run of output positions, the first of whose windows starts at
// `corner`. The run wraps over rows and images.
inline __device__ void gather(unsigned to, Barrier barrier, const TensorMap& map, int channel,
                              Pixel corner, unsigned short tap_x, unsigned short tap_y) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%3, %4, %5, %6}], [%2], {%7, %8};" ::"r"(to),
      "l"(&map), "r"(barrier.address), "r"(channel), "r"(corner.x), "r"(corner.y),
      "r"(corner.image), "h"(tap_x), "h"(tap_y)
      : "memory");
}

inline __device__ void store(unsigned from, const TensorMap& map, int x, int y, int z) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%1, {%2, %3, %4}], [%0];" ::"r"(from),
      "l"(&map), "r"(x), "r"(y), "r"(z)
      : "memory");
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

// Waits until this thread's stores no longer need their shared memory.
inline __device__ void drain_stores() {
  asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

}  // namespace tma
}  // namespace at::inline sconce::native::cuda
