#pragma once

#include <c10/macros/Macros.h>

#include <string>

namespace c10::detail::inline sconce {

/// Every SCONCE_* environment variable.
struct Settings {
  bool launch_blocking;      ///< SCONCE_LAUNCH_BLOCKING: wait and check after each launch
  bool launch_stack_traces;  ///< SCONCE_LAUNCH_STACK_TRACES: keep a stack trace per launch
  bool trace;                ///< SCONCE_TRACE: print each op
  bool nvtx;                 ///< SCONCE_NVTX: an NVTX range around each op
  bool check_finite;         ///< SCONCE_CHECK_FINITE: throw at the first NaN or infinity
  bool no_memory_caching;    ///< SCONCE_NO_MEMORY_CACHING: one driver allocation per tensor
  bool log_plans;            ///< SCONCE_LOG_PLANS: print each new GEMM and convolution plan
  bool wait_for_kernels;     ///< SCONCE_WAIT_FOR_KERNELS: compile nothing behind a general kernel
  bool general_kernels;      ///< SCONCE_GENERAL_KERNELS: never move on from them
  std::string cache_dir;     ///< SCONCE_CACHE_DIR, or under XDG_CACHE_HOME; empty without a home
  uint64_t cache_bytes;      ///< SCONCE_CACHE_MB
};

/// Reads the environment on the first call. A malformed value gets a warning and the default.
C10_API const Settings& settings();

}  // namespace c10::detail::inline sconce
