#pragma once

// The checks for the CUDA runtime.

#include <c10/cuda/detail/CUDACheck.h>
#include <c10/cuda/detail/CUDAFailureHooks.h>

#include <cuda_runtime_api.h>

#include <cstdint>
#include <string_view>

namespace c10::cuda::inline sconce {
namespace detail {

// Each copy of the runtime keeps its own last error, and Sconce links none: the caller lends its.
struct CallersRuntime {
  cudaError_t (*get_last_error)();
  const char* (*get_error_string)(cudaError_t);
};

C10_API Diagnosis diagnose_runtime(cudaError_t status, CallersRuntime runtime);

// One branch for both the status and the owner's flag.
C10_ALWAYS_INLINE bool needs_attention(cudaError_t status) noexcept {
  return (static_cast<unsigned>(status) | owner_flag()) != 0;
}

C10_ALWAYS_INLINE void deliver_pending_failure() {
  if (C10_UNLIKELY(owner_flag() != 0)) deliver_owner_failure();
}

}  // namespace detail

template <>
struct C10_API StatusTraits<cudaError_t> : detail::EnumStatus<cudaError_t> {
  static const StatusTable& table();
  C10_ALWAYS_INLINE static Diagnosis diagnose(cudaError_t status) {
    return detail::diagnose_runtime(status, {cudaGetLastError, cudaGetErrorString});
  }
};

// The failure path of the runtime's checks. Throws for `err`; if that is success, throws a pending
// device assertion where asked to, or else returns.
[[gnu::cold]] C10_API void c10_cuda_check_implementation(
    int32_t err, const char* filename, const char* function_name, uint32_t line_number,
    bool include_device_assertions, const char* expression = "", std::string_view context = {},
    detail::CallersRuntime runtime = {cudaGetLastError, cudaGetErrorString});

namespace detail {

// Keeps the eight arguments of the call above out of the callers' code.
template <class Context = NoContext>
C10_DETAIL_COLD_LOCAL void fail_or_deliver(cudaError_t status, const CheckSite& site,
                                           Context context = {}) {
  c10_cuda_check_implementation(status, site.file, site.function, site.line, true, site.expression,
                                context());
}

template <class Context = NoContext>
C10_DETAIL_COLD_LOCAL void fail_without_delivery(cudaError_t status, const CheckSite& site,
                                                 Context context = {}) {
  c10_cuda_check_implementation(status, site.file, site.function, site.line, false, site.expression,
                                context());
}

}  // namespace detail
}  // namespace c10::cuda::inline sconce

// Throws if EXPR failed, or if an assertion has failed in a kernel that this caller owns.
#define C10_CUDA_CHECK(EXPR, ...)                                          \
  C10_DETAIL_CHECK_IF(needs_attention, cudaError_t, fail_or_deliver, EXPR, \
                      #EXPR __VA_OPT__(, ) __VA_ARGS__)

// Judges EXPR alone, and never consults the launch registry.
#define C10_CUDA_CHECK_WO_DSA(EXPR, ...) \
  C10_DETAIL_CHECK(cudaError_t, fail_without_delivery, EXPR, #EXPR __VA_OPT__(, ) __VA_ARGS__)

// Follows a <<<...>>> launch, which returns no status.
#define C10_CUDA_KERNEL_LAUNCH_CHECK(...) \
  C10_CUDA_CHECK(cudaGetLastError() __VA_OPT__(, ) __VA_ARGS__)

#define C10_CUDA_CLEAR_ERROR() C10_CUDA_IGNORE_ERROR(cudaGetLastError())
