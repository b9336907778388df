#pragma once

#include <c10/macros/Macros.h>

#include <cuda_runtime_api.h>

namespace c10::cuda::inline sconce {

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

namespace detail {

// Lets set-up work such as allocation go on without spoiling a capture, this thread's or another's.
struct RelaxedCaptureMode : CUDAStreamCaptureModeGuard {
  RelaxedCaptureMode() noexcept : CUDAStreamCaptureModeGuard(cudaStreamCaptureModeRelaxed) {}
};

}  // namespace detail
}  // namespace c10::cuda::inline sconce
