#include <c10/cuda/CUDAGraphsC10Utils.h>

#include <c10/cuda/CUDATry.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/internal/device/Streams.h>

namespace c10::cuda::inline sconce {

CaptureStatus currentStreamCaptureStatusMayInitCtx() {
  const CUDAStream stream = getCurrentCUDAStream();
  if (stream.stream() == nullptr) return CaptureStatus::None;
  if (stream.stream() == detail::assembled_stream) return CaptureStatus::Active;
  return static_cast<CaptureStatus>(cuda_try<&DriverAPI::cuStreamIsCapturing>(stream.stream()));
}

}  // namespace c10::cuda::inline sconce
