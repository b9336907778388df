#pragma once

#include <c10/cuda/CUDADeviceAssertionHost.h>
#include <c10/cuda/CUDAStream.h>
#include <c10/cuda/detail/LaunchContext.h>
#include <c10/cuda/internal/check/Upcalls.h>
#include <c10/macros/Macros.h>

#include <cstddef>
#include <memory>

struct CUfunc_st;

namespace c10::cuda::inline sconce {

struct Dim3 {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

struct KernelHandle {
  CUfunc_st* function = nullptr;
  const char* name = "";  // must stay valid for the life of the process
  bool can_assert = false;
  bool stamps = true;               // the kernel calls LaunchContext::begin()
  std::weak_ptr<const void> owner;  // of the code; a graph that captures the kernel holds on to it
};

struct LaunchConfig {
  Dim3 grid{};
  Dim3 block{};
  unsigned shared_bytes = 0;  // above 48 KiB, raise the function's limit first
  Dim3 cluster{};
  bool dependent = false;  // may start before the previous kernel ends; ignored before Hopper
  FailureText failure_text{};
  // The storage for which begin_write() said true. The kernel must ask
  // LaunchContext::is_withheld().
  StorageImpl* withheld = nullptr;
  // Has is_withheld() say instead whether anything that the op reads has failed.
  bool reads_failures = false;
};

inline constexpr std::size_t kNoLaunchContext = ~std::size_t{0};

// Launches on the current stream. parameters[context_index] is set to the launch's context.
// Pass the user's line as `site` where there is no op in progress to supply it.
C10_API void launch_with_parameters(const KernelHandle& kernel, const LaunchConfig& config,
                                    void** parameters, std::size_t context_index,
                                    CallSite site = CallSite::unknown());

// Launches `__global__ void kernel(const LaunchContext, const Args)` on the current stream.
template <class Args>
void launch(const KernelHandle& kernel, const LaunchConfig& config, const Args& args) {
  void* parameters[] = {nullptr, const_cast<Args*>(&args)};
  launch_with_parameters(kernel, config, parameters, 0);
}

// Runs `enqueue`, a checked call into cuBLASLt or cuDNN on the current stream, as a launch that the
// registry knows. `name` must stay valid for the life of the process.
template <class Enqueue>
void launch_vendor(const char* name, Enqueue&& enqueue) {
#ifdef SCONCE_UNCHECKED
  static_cast<void>(name);
  enqueue();
#else
  detail::Launch launch(getCurrentCUDAStream(), {.kernel = name});
  enqueue();
  launch.submitted();
#endif
}

// Whether this thread's CUDAGraph is capturing the current stream. One load while none is
// capturing.
C10_API bool current_stream_is_capturing();

}  // namespace c10::cuda::inline sconce
