#include <c10/cuda/internal/graph/Capture.h>

#include <c10/core/Storage.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/internal/check/Upcalls.h>
#include <c10/cuda/internal/device/Streams.h>

#include <algorithm>
#include <mutex>

namespace c10::cuda::inline sconce::detail {
namespace {

using c10::detail::StorageRead;
using c10::detail::StorageWrite;

struct CaptureDirectory {
  std::mutex mutex;
  std::vector<Capture*> started;
};

CaptureDirectory& capture_directory() {
  static auto* const instance = new CaptureDirectory;
  return *instance;
}

// Zero if the stream is not being captured.
uint64_t driver_capture_id(CUstream stream) noexcept {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t id = 0;
  const CUresult result =
      driver().cuStreamGetCaptureInfo(stream, &status, &id, nullptr, nullptr, nullptr, nullptr);
  return result == CUDA_SUCCESS && status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? id : 0;
}

// Looks a thread's capture up at each op, so that any thread may destroy an unfinished graph.
class ThreadObserver final : public c10::detail::OpObserver {
  bool records(Device device) noexcept override {
    Capture* const capture = Capture::of_this_thread();
    return capture != nullptr && capture->records(device);
  }

  bool remakes(StorageImpl& storage) noexcept override {
    return Capture::of_this_thread()->remakes(storage);
  }

  bool observe(ArrayRef<StorageRead> reads, ArrayRef<StorageWrite> writes,
               bool outermost) noexcept override {
    Capture* const capture = Capture::of_this_thread();
    if (capture == nullptr) c10::detail::set_op_observer(nullptr);
    return capture != nullptr && capture->observe(reads, writes, outermost);
  }
};

constinit ThreadObserver thread_observer;

}  // namespace

bool capture_in_progress() noexcept { return Capture::any(); }

bool this_thread_captures() noexcept { return Capture::of_this_thread() != nullptr; }

void check_not_captured_by_others(const CUDAStream& stream) {
  if (C10_UNLIKELY(Capture::any())) Capture::refuse_stranger(stream);
}

bool check_work_on(const CUDAStream& stream) { return Capture::for_work_on(stream) != nullptr; }

uint64_t own_capture_id() { return Capture::of_this_thread()->driver_id(); }

void add_hooked_call(std::shared_ptr<ReplayHook> hook) {
  Capture::of_this_thread()->add_hooked_call(std::move(hook));
}

Capture* Capture::find(CUstream stream, uint64_t driver_id) noexcept {
  for (Capture* capture : capture_directory().started) {
    const bool has_joined = driver_id != 0 && capture->driver_id_ == driver_id;
    if (capture->origin_.stream() == stream || has_joined) return capture;
  }
  return nullptr;
}

Capture* Capture::of(CUstream stream) noexcept {
  Capture* const own = stream != nullptr ? of_this_thread() : nullptr;
  if (own == nullptr || own->origin_.stream() == stream) return own;
  return own->driver_id_ != 0 && own->driver_id_ == driver_capture_id(stream) ? own : nullptr;
}

Capture* Capture::of_this_thread() noexcept {
  if (!any()) return nullptr;
  const std::lock_guard lock(capture_directory().mutex);
  const auto& started = capture_directory().started;
  const auto found = std::ranges::find(started, std::this_thread::get_id(), &Capture::thread_);
  return found != started.end() ? *found : nullptr;
}

Capture* Capture::admit(CUstream stream) {
  TORCH_CHECK_NOT_IMPLEMENTED(stream != assembled_stream,
                              "only Sconce's own kernels can be assembled into a graph");
  if (Capture* const own = of(stream)) return own;
  refuse_stranger(stream);
  refuse_foreign_capture(stream);
  const Capture* const own = of_this_thread();
  TORCH_CHECK(own == nullptr || own->displaced_ != stream,
              "CUDAGraph::capture(body) records on a stream of its own, so this work would run now "
              "and be missing from the graph; call getCurrentCUDAStream() inside the body");
  return nullptr;
}

void Capture::refuse_stranger(CUstream stream, bool has_launched) {
  if (stream == nullptr) return;
  const uint64_t driver_id = driver_capture_id(stream);
  const std::lock_guard lock(capture_directory().mutex);
  Capture* const capture = find(stream, driver_id);
  if (capture == nullptr || capture->thread_ == std::this_thread::get_id()) return;
  if (has_launched) capture->has_strangers_work_ = true;
  AT_ERROR(
      "another thread is capturing this stream into a graph; it should use "
      "CUDAGraph::capture(body), which takes a stream of its own");
}

void Capture::refuse_foreign_capture(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  C10_CUDA_DRIVER_CHECK(driver().cuStreamIsCapturing(stream, &status));
  TORCH_CHECK(status == CU_STREAM_CAPTURE_STATUS_NONE,
              "the stream is being captured, but not by this thread's CUDAGraph; replays that "
              "Sconce cannot see would overwrite memory that it has reused");
}

Capture::Capture(const CUDAStream& origin, CUstream displaced)
    : origin_(origin),
      displaced_(displaced),
      result_{CapturedGraph::create(origin.device_index()),
              GraphDataflow(c10::detail::ticket_clock++)} {
  const std::lock_guard lock(capture_directory().mutex);
  TORCH_CHECK(find(origin, 0) == nullptr, "another thread is capturing ", origin, " already");
  capture_directory().started.push_back(this);
  ++count_;
}

Capture::~Capture() {
  const std::lock_guard lock(capture_directory().mutex);
  std::erase(capture_directory().started, this);
  --count_;
}

void Capture::start() {
  driver_id_ = driver_capture_id(origin_);
  TORCH_CHECK(driver_id_ != 0 || origin_.stream() == assembled_stream,
              "the capture was invalidated as it began");
  c10::detail::set_op_observer(&thread_observer);
}

CaptureResult Capture::finish() {
  TORCH_CHECK(!has_strangers_work_, "another thread launched on ", origin_,
              " as its capture began; CUDAGraph::capture(body) takes a stream of its own");
  result_.dataflow.finish();
  return std::move(result_);
}

LaunchContext Capture::add_launch(CUstream stream, const LaunchRequest& request) {
  if (c10::detail::innermost_flow != nullptr) {
    op_launches_ = {.any = true, .can_assert = op_launches_.can_assert || request.can_assert};
  }
  if (request.can_assert && is_outside_ops()) result_.dataflow.add_bare_launch();
  return result_.launches->add(stream, request);
}

void Capture::remove_launch(uint64_t id) noexcept { result_.launches->abandon(id); }

void Capture::keep(std::shared_ptr<const void> resource) {
  result_.resources.insert(std::move(resource));
}

bool Capture::records(Device device) noexcept {
  return device == origin_.device() && of(getCurrentCUDAStream(origin_.device_index())) == this;
}

bool Capture::observe(ArrayRef<StorageRead> reads, ArrayRef<StorageWrite> writes,
                      bool outermost) noexcept {
  const auto launches = outermost ? std::exchange(op_launches_, {}) : op_launches_;
  const auto on_device = [&](const auto& use) { return use.storage->device() == origin_.device(); };
  const bool touches_device =
      std::ranges::any_of(reads, on_device) || std::ranges::any_of(writes, on_device);
  if (!touches_device || !records(origin_.device())) return false;
  result_.dataflow.add_op(reads, writes, launches, outermost);
  return true;
}

}  // namespace c10::cuda::inline sconce::detail
