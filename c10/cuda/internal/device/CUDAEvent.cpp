#include <c10/cuda/CUDAEvent.h>

#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDATry.h>
#include <c10/cuda/DriverAPI.h>

namespace c10::cuda::inline sconce {

static_assert(cudaEventDisableTiming == CU_EVENT_DISABLE_TIMING &&
              cudaEventBlockingSync == CU_EVENT_BLOCKING_SYNC &&
              cudaEventInterprocess == CU_EVENT_INTERPROCESS);

CUDAEvent::~CUDAEvent() {
  if (isCreated()) C10_CUDA_CHECK_WARN(driver().cuEventDestroy(event_));
}

void CUDAEvent::record(const CUDAStream& stream) {
  const CUDAGuard guard(stream.device_index());
  detail::check_not_captured_by_others(stream);
  if (!isCreated()) {
    event_ = cuda_try<&DriverAPI::cuEventCreate>(flags_);
    device_ = stream.device_index();
  }
  TORCH_CHECK(device_ == stream.device_index(), "an event of cuda:", int{device_},
              " cannot be recorded on ", stream);
  // Recording into a graph says nothing of the stream's earlier work.
  detail::StreamWait position =
      detail::capture_in_progress() ? detail::StreamWait() : detail::StreamWait(stream);
  C10_CUDA_DRIVER_CHECK(driver().cuEventRecord(event_, stream));
  recorded_ = std::move(position);
}

bool CUDAEvent::query() const {
  if (!is_complete()) return false;
  detail::deliver_after_query();
  return true;
}

bool CUDAEvent::is_complete() const {
  if (!isCreated()) return true;
  const detail::RelaxedCaptureMode relaxed;
  const CUresult status = driver().cuEventQuery(event_);
  if (status == CUDA_ERROR_NOT_READY) return false;
  C10_CUDA_DRIVER_CHECK(status, "while querying an event");
  recorded_.finished();
  return true;
}

void CUDAEvent::block(const CUDAStream& stream) const {
  if (!isCreated()) return;
  const CUDAGuard guard(stream.device_index());
  detail::check_not_captured_by_others(stream);
  C10_CUDA_DRIVER_CHECK(driver().cuStreamWaitEvent(stream, event_, CU_EVENT_WAIT_DEFAULT));
}

void CUDAEvent::synchronize() const {
  if (!isCreated()) return;
  const CUDAGuard guard(device_);
  const detail::RelaxedCaptureMode relaxed;
  C10_CUDA_DRIVER_CHECK(driver().cuEventSynchronize(event_));
  recorded_.finished();
  detail::deliver_pending_failure();
}

float CUDAEvent::elapsed_time(const CUDAEvent& end) const {
  TORCH_CHECK_VALUE(((flags_ | end.flags_) & cudaEventDisableTiming) == 0,
                    "only events made with cudaEventDefault can be timed");
  TORCH_CHECK_VALUE(isCreated() && end.isCreated(), "both events must have been recorded");
  const CUDAGuard guard(device_);
  return cuda_try<&DriverAPI::cuEventElapsedTime>(event_, end.event_);
}

}  // namespace c10::cuda::inline sconce
