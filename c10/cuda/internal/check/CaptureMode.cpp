#include <c10/cuda/detail/CaptureMode.h>

#include <c10/cuda/DriverAPI.h>

namespace c10::cuda::inline sconce {
namespace {

// Unchecked, since the cold path uses it. If it fails, so does the guarded call, which is checked.
bool exchange_mode(cudaStreamCaptureMode& mode) noexcept {
  auto driver_mode = static_cast<CUstreamCaptureMode>(mode);
  const CUresult status = driver().cuThreadExchangeStreamCaptureMode(&driver_mode);
  mode = static_cast<cudaStreamCaptureMode>(driver_mode);
  return status == CUDA_SUCCESS;
}

}  // namespace

CUDAStreamCaptureModeGuard::CUDAStreamCaptureModeGuard(cudaStreamCaptureMode mode) noexcept
    : original_(mode), exchanged_(exchange_mode(original_)) {}

CUDAStreamCaptureModeGuard::~CUDAStreamCaptureModeGuard() {
  if (exchanged_) exchange_mode(original_);
}

}  // namespace c10::cuda::inline sconce
