#pragma once

#include <ATen/native/cuda/common/kernels/Tma.cuh>

// Stores to another block's shared memory, and counts the bytes on that block's barrier. A cluster
// barrier would also flush the L1. `to` and `delivered` are those places in the sender's own block.
namespace at::inline sconce::native::cuda::cluster {

#define SCONCE_SEND(Type, suffix, operands, ...)                                          \
  __device__ __forceinline__ void send(Type value, unsigned block, const void* to,        \
                                       Barrier delivered) {                               \
    asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes." suffix          \
                 " [%0], " operands ", [%1];" ::"r"(in_block(block, shared_address(to))), \
                 "r"(in_block(block, delivered.address)), __VA_ARGS__                     \
                 : "memory");                                                             \
  }
SCONCE_SEND(float, "f32", "%2", "f"(value))
SCONCE_SEND(double, "f64", "%2", "d"(value))
SCONCE_SEND(float2, "v2.f32", "{%2, %3}", "f"(value.x), "f"(value.y))
SCONCE_SEND(float4, "v4.f32", "{%2, %3, %4, %5}", "f"(value.x), "f"(value.y), "f"(value.z),
            "f"(value.w))
#undef SCONCE_SEND

}  // namespace at::inline sconce::native::cuda::cluster
