#include <support/cuda/FakeState.h>

#include <utility>

namespace sconce_test::fake_driver {
namespace {

struct Event {
  std::shared_ptr<bool> busy = std::make_shared<bool>(false);
  std::shared_ptr<Capture> capture;
};

thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

Stream& of(CUstream stream) { return state().streams[stream]; }
Event& of(CUevent event) { return *reinterpret_cast<Event*>(event); }

CUresult spoil(Capture& capture) {
  capture.invalidated = true;
  return refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "this call conflicts with a capture");
}

template <class StreamOrEvent>
CUresult query(const StreamOrEvent& subject, bool wait) {
  if (subject.capture) return spoil(*subject.capture);
  if (const CUresult status = check_unsafe_call()) return status;
  if (wait) {
    ++state().counts.synchronizations;
    *subject.busy = false;
  }
  return *subject.busy ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

void create_stream(CUstream* out, int priority) {
  // A destroyed stream's handle comes back, as with the real driver.
  uintptr_t handle = 0x1000;
  while (state().streams.contains(reinterpret_cast<CUstream>(handle))) handle += 16;
  *out = reinterpret_cast<CUstream>(handle);
  static cuuint64_t last_id = 0;
  of(*out).priority = priority;
  of(*out).id = ++last_id;
}

CUstreamCaptureStatus capture_status(CUstream stream) {
  const auto& capture = of(stream).capture;
  if (!capture) return CU_STREAM_CAPTURE_STATUS_NONE;
  return capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                              : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

CUresult begin_capture(CUstream stream, CUstreamCaptureMode mode) {
  static cuuint64_t last_id = 0;
  if (stream == nullptr) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (of(stream).capture) return CUDA_ERROR_ILLEGAL_STATE;
  of(stream).capture = std::make_shared<Capture>(Capture{{}, stream, mode, ++last_id});
  return CUDA_SUCCESS;
}

CUresult end_capture(CUstream stream, CUgraph* out) {
  const std::shared_ptr<Capture> capture = of(stream).capture;
  *out = nullptr;
  if (!capture) return CUDA_ERROR_ILLEGAL_STATE;
  if (capture->origin != stream) return CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
  for (auto& [handle, other] : state().streams) {
    if (other.capture == capture) other.capture.reset();
  }
  if (capture->invalidated) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  ++state().counts.graphs;
  *out = reinterpret_cast<CUgraph>(new Graph(std::move(capture->graph)));
  return CUDA_SUCCESS;
}

void define_plain_streams() {
  SCONCE_FAKE(CurrentContext, cuStreamCreate, [](CUstream* out, auto) { create_stream(out, 0); });
  SCONCE_FAKE(CurrentContext, cuStreamCreateWithPriority,
              [](CUstream* out, auto, int priority) { create_stream(out, priority); });
  SCONCE_FAKE(LiveContext, cuStreamDestroy, [](CUstream stream) { state().streams.erase(stream); });
  SCONCE_FAKE(LiveContext, cuStreamGetPriority,
              [](CUstream stream, int* out) { *out = of(stream).priority; });
  SCONCE_FAKE(LiveContext, cuStreamGetId, [](CUstream stream, unsigned long long* out) {
    *out = of(stream).id;
    return of(stream).capture ? spoil(*of(stream).capture) : CUDA_SUCCESS;
  });
  SCONCE_FAKE(LiveContext, cuStreamQuery, [](CUstream stream) { return query(of(stream), false); });
  SCONCE_FAKE(LiveContext, cuStreamSynchronize,
              [](CUstream stream) { return query(of(stream), true); });
  SCONCE_FAKE(LiveContext, cuStreamWaitEvent, [](CUstream stream, CUevent event, auto) {
    const auto& capture = of(event).capture;
    if (capture && of(capture->origin).capture == capture) of(stream).capture = capture;
  });
  SCONCE_FAKE(LiveContext, cuLaunchHostFunc, [](CUstream stream, CUhostFn function, void* data) {
    return enqueue(stream, [=] { function(data); });
  });
  SCONCE_FAKE(LiveContext, cuStreamAddCallback,
              [](CUstream stream, CUstreamCallback callback, void* data, auto) {
                if (of(stream).capture) return spoil(*of(stream).capture);
                callback(stream, CUDA_SUCCESS, data);
                return CUDA_SUCCESS;
              });
}

void define_events() {
  SCONCE_FAKE(CurrentContext, cuEventCreate, [](CUevent* out, auto) {
    ++state().counts.events;
    *out = reinterpret_cast<CUevent>(new Event);
  });
  SCONCE_FAKE(Nothing, cuEventDestroy, [](CUevent event) {
    --state().counts.events;
    delete &of(event);
    return state().lost;
  });
  SCONCE_FAKE(LiveContext, cuEventRecord, [](CUevent event, CUstream stream) {
    if (stream != nullptr && !state().streams.contains(stream)) return CUDA_ERROR_INVALID_HANDLE;
    of(event) = {of(stream).busy, of(stream).capture};
    return CUDA_SUCCESS;
  });
  SCONCE_FAKE(LiveContext, cuEventQuery, [](CUevent event) { return query(of(event), false); });
  SCONCE_FAKE(LiveContext, cuEventSynchronize,
              [](CUevent event) { return query(of(event), true); });
  SCONCE_FAKE(LiveContext, cuEventElapsedTime, [](float* out, auto, CUevent end) {
    *out = 1;
    return query(of(end), false);
  });
}

void define_capture() {
  SCONCE_FAKE(Nothing, cuThreadExchangeStreamCaptureMode,
              [](CUstreamCaptureMode* mode) { std::swap(*mode, thread_mode); });
  SCONCE_FAKE(LiveContext, cuStreamBeginCapture,
              [](auto... args) { return begin_capture(args...); });
  SCONCE_FAKE(LiveContext, cuStreamEndCapture, [](auto... args) { return end_capture(args...); });
  SCONCE_FAKE(LiveContext, cuStreamIsCapturing,
              [](CUstream stream, CUstreamCaptureStatus* out) { *out = capture_status(stream); });
  SCONCE_FAKE(
      LiveContext, cuStreamGetCaptureInfo,
      [](CUstream stream, auto* status, auto* id, CUgraph* graph, auto, auto, size_t* count) {
        *status = capture_status(stream);
        Capture* capture = of(stream).capture.get();
        if (capture == nullptr) return;
        if (id != nullptr) *id = capture->id;
        if (graph != nullptr) *graph = reinterpret_cast<CUgraph>(&capture->graph);
        if (count != nullptr) *count = 0;
      });
}

}  // namespace

CUresult enqueue(CUstream stream, std::function<void()> step) {
  Capture* capture = of(stream).capture.get();
  if (capture == nullptr) {
    step();
  } else if (capture->invalidated) {
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  } else {
    capture->graph.steps.push_back(std::move(step));
  }
  return CUDA_SUCCESS;
}

CUresult check_unsafe_call() {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_SUCCESS;
  for (auto& [handle, stream] : state().streams) {
    if (stream.capture && stream.capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL) {
      return spoil(*stream.capture);
    }
  }
  return CUDA_SUCCESS;
}

void finish_queued_work() {
  ++state().counts.synchronizations;
  for (auto& [handle, stream] : state().streams) *stream.busy = false;
}

CUresult wait_for_device() {
  for (auto& [handle, stream] : state().streams) {
    if (stream.capture) return spoil(*stream.capture);
  }
  finish_queued_work();
  return CUDA_SUCCESS;
}

void keep_busy(CUstream stream) {
  const std::lock_guard lock(state().mutex);
  if (!*of(stream).busy) of(stream).busy = std::make_shared<bool>(true);
}

void finish(CUstream stream) {
  const std::lock_guard lock(state().mutex);
  *of(stream).busy = false;
}

void define_streams() {
  define_plain_streams();
  define_events();
  define_capture();
}

}  // namespace sconce_test::fake_driver
