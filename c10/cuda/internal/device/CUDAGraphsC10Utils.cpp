#include <c10/cuda/CUDAGraphsC10Utils.h>

#include <c10/cuda/CUDATry.h>
#include <c10/cuda/DriverAPI.h>

namespace c10::inline sconce::cuda {

CaptureStatus currentStreamCaptureStatusMayInitCtx() {
  const CUDAStream stream = getCurrentCUDAStream();
  if (stream.stream() == nullptr) return CaptureStatus::None;
  return static_cast<CaptureStatus>(cuda_try<&DriverAPI::cuStreamIsCapturing>(stream.stream()));
}

}  // namespace c10::inline sconce::cuda
