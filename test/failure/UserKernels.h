#pragma once

// Users' kernels on ints, launched on the current stream.

#include <ATen/ATen.h>
#include <ATen/cuda/JitKernel.h>

#include <chrono>

namespace sconce_test {

inline const at::cuda::JitKernel& increment_kernel() {
  static const at::cuda::JitKernel kernel(R"(
    extern "C" __global__ void increment(int* to, const int* from, bool fails,
                                         TORCH_DSA_KERNEL_ARGS) {
      if (SCONCE_KERNEL_CHECK(!fails)) to[threadIdx.x] = from[threadIdx.x] + 1U;
    })",
                                          "increment");
  return kernel;
}

inline void launch_increment(const at::Tensor& to, const at::Tensor& from, bool fails = false) {
  increment_kernel().launch({1, to.numel()}, to, from, fails);
}

// Of this one Sconce sees no tensor.
inline void launch_increment(int* to, const int* from, int count, bool fails = false) {
  increment_kernel().launch({1, count}, to, from, fails);
}

// Keeps the launches that follow pending for a while.
inline void launch_delay(std::chrono::nanoseconds time) {
  static const at::cuda::JitKernel kernel(R"(
    __global__ void delay(long nanoseconds) {
      const auto now = [] {
        long time;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
        return time;
      };
      for (const long start = now(); now() - start < nanoseconds;) {}
    })",
                                          "delay");
  kernel.launch({1, 1}, time.count());
}

}  // namespace sconce_test
