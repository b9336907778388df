#pragma once

#include <c10/cuda/CUDAStream.h>

#include <cuda_runtime_api.h>

#include <utility>

namespace c10::inline sconce {

using CaptureId_t = unsigned long long;
// Names a private memory pool. {0, 0} is the ordinary cache.
using MempoolId_t = std::pair<CaptureId_t, CaptureId_t>;

namespace cuda {

using c10::CaptureId_t;
using c10::MempoolId_t;

// Sets which calls this thread may make while some stream is being captured.
class C10_API CUDAStreamCaptureModeGuard {
 public:
  explicit CUDAStreamCaptureModeGuard(cudaStreamCaptureMode mode) noexcept;
  CUDAStreamCaptureModeGuard(const CUDAStreamCaptureModeGuard&) = delete;
  CUDAStreamCaptureModeGuard& operator=(const CUDAStreamCaptureModeGuard&) = delete;
  ~CUDAStreamCaptureModeGuard();

 private:
  cudaStreamCaptureMode original_;
  bool exchanged_;
};

enum class CaptureStatus : uint8_t { None, Active, Invalidated };

C10_API CaptureStatus currentStreamCaptureStatusMayInitCtx();

namespace detail {

// Lets set-up work such as allocation go on without spoiling a capture, this thread's or another's.
struct RelaxedCaptureMode : CUDAStreamCaptureModeGuard {
  RelaxedCaptureMode() noexcept : CUDAStreamCaptureModeGuard(cudaStreamCaptureModeRelaxed) {}
};

}  // namespace detail
}  // namespace cuda
}  // namespace c10::inline sconce
