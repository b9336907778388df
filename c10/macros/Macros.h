#pragma once

// NVRTC reads this file too.
#ifndef __CUDACC_RTC__
#if __cplusplus < 202002L
// A missing file stops the compiler, where #error would let a thousand more errors follow.
#include "Sconce needs C++20: compile with -std=c++20"
#endif
#include <c10/macros/Config.h>

#include <cstddef>
#include <cstdint>
#else
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned int;
using uint64_t = unsigned long;
#endif

#ifdef __CUDACC_RTC__
#define C10_API
#else
#define C10_API __attribute__((visibility("default")))
#endif
#define C10_EXPORT C10_API
#define C10_CUDA_API C10_API
#define TORCH_API C10_API

#ifdef __CUDACC__
#define C10_HOST_DEVICE __host__ __device__
#define C10_DEVICE __device__
#define C10_HOST __host__
#else
#define C10_HOST_DEVICE
#define C10_DEVICE
#define C10_HOST
#endif
#define C10_WARP_SIZE 32
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads, blocks)

#define C10_LIKELY(condition) (__builtin_expect(static_cast<bool>(condition), 1))
#define C10_UNLIKELY(condition) (__builtin_expect(static_cast<bool>(condition), 0))
#define C10_ALWAYS_INLINE inline __attribute__((always_inline))
#define C10_NOINLINE __attribute__((noinline))
#define C10_RESTRICT __restrict
#define SCONCE_COLD __attribute__((cold, noinline))

/// A function that the CPU and the GPU share.
#define SCONCE_INLINE C10_HOST_DEVICE C10_ALWAYS_INLINE

/// Thread-local storage that costs one load: no guard and no call into the dynamic linker.
#define SCONCE_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) __thread

#define C10_STRINGIZE_IMPL(text) #text
#define C10_STRINGIZE(text) C10_STRINGIZE_IMPL(text)
#define C10_CONCATENATE_IMPL(left, right) left##right
#define C10_CONCATENATE(left, right) C10_CONCATENATE_IMPL(left, right)
#define C10_ANONYMOUS_VARIABLE(prefix) C10_CONCATENATE(prefix, __COUNTER__)

/// Traps, which loses the context, in release builds too. CUDA_KERNEL_ASSERT2 fails only one call.
#ifdef __CUDACC_RTC__
#define CUDA_KERNEL_ASSERT_MSG(condition, message)          \
  if (C10_UNLIKELY(!(condition))) {                         \
    __assertfail(message, __FILE__, __LINE__, __func__, 1); \
  }
#else
#ifdef NDEBUG  // which hides the C library's declaration
extern "C" C10_HOST_DEVICE void __assert_fail(const char*, const char*, unsigned,
                                              const char*) noexcept;
#else
#include <cassert>
#endif
#define CUDA_KERNEL_ASSERT_MSG(condition, message)        \
  if (C10_UNLIKELY(!(condition))) {                       \
    __assert_fail(message, __FILE__, __LINE__, __func__); \
  }
#endif
#define CUDA_KERNEL_ASSERT(condition) CUDA_KERNEL_ASSERT_MSG(condition, #condition)

// The inline namespaces keep every symbol apart from libtorch's. They lie inside those that users
// may also have at file scope: after `using namespace at;`, nvcc takes `namespace cuda {`, as in
// CUB's headers, to reopen one that lies in an inline namespace of `at`.
namespace c10::cuda::inline sconce {}
namespace c10::detail::inline sconce {}
namespace c10::impl::inline sconce {}
namespace c10::inline sconce {}

namespace at::inline sconce {
using namespace c10;
namespace native {}  // namespace native
}  // namespace at::inline sconce

namespace at::cuda::inline sconce {
using namespace c10::cuda;
}
namespace at::detail::inline sconce {}
