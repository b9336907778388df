#pragma once

#include <c10/cuda/CUDAStream.h>
#include <c10/cuda/detail/CaptureMode.h>

#include <utility>

namespace c10::inline sconce {

using CaptureId_t = unsigned long long;
// Names a private memory pool. {0, 0} is the ordinary cache.
using MempoolId_t = std::pair<CaptureId_t, CaptureId_t>;

}  // namespace c10::inline sconce

namespace c10::cuda::inline sconce {

using c10::CaptureId_t;
using c10::MempoolId_t;

enum class CaptureStatus : uint8_t { None, Active, Invalidated };

C10_API CaptureStatus currentStreamCaptureStatusMayInitCtx();

}  // namespace c10::cuda::inline sconce
