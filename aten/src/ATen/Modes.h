#pragma once

// Each guard switches a mode on for its thread; the environment variable does so for the process.
// A mode that is off costs nothing.
#include <c10/core/impl/LocalDispatchKeySet.h>

#include <iosfwd>

namespace at::inline sconce {

/// Prints each op with its arguments, its results and the line that called it (SCONCE_TRACE=1).
class TORCH_API TraceGuard {
 public:
  /// By default the lines go to standard error.
  explicit TraceGuard(std::ostream* out = nullptr);
  ~TraceGuard();

 private:
  c10::impl::IncludeDispatchKeyGuard key_{DispatchKey::Trace};
  std::ostream* previous_;
};

/// Puts an NVTX range around each op, for Nsight (SCONCE_NVTX=1). Does nothing in a CPU-only build.
class NVTXGuard {
  c10::impl::IncludeDispatchKeyGuard key_{DispatchKey::NVTX};
};

/// Throws a ValueError at an op that makes a NaN from inputs with none, or an infinity from finite
/// ones (SCONCE_CHECK_FINITE=1). It waits for the device at every op, and rests during a capture.
class CheckFiniteGuard {
  c10::impl::IncludeDispatchKeyGuard key_{DispatchKey::CheckFinite};
};

}  // namespace at::inline sconce
