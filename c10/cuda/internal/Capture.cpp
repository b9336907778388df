#include <c10/cuda/internal/Capture.h>

#include <c10/core/Storage.h>
#include <c10/cuda/CUDAFailureHooks.h>
#include <c10/cuda/DriverAPI.h>

#include <algorithm>
#include <thread>

namespace c10::inline sconce::cuda::detail {
namespace {

struct Started {
  Capture* capture;
  std::thread::id thread;
};

struct CaptureDirectory {
  std::mutex mutex;
  std::vector<Started> started;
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
  bool observe(ArrayRef<StorageImpl*> read, ArrayRef<c10::detail::WrittenStorage> written,
               bool outermost) noexcept override {
    Capture* const capture = Capture::of_this_thread();
    if (capture == nullptr) c10::detail::set_op_observer(nullptr);
    return capture != nullptr && capture->observe(read, written, outermost);
  }
};

constinit ThreadObserver thread_observer;

}  // namespace

bool capture_in_progress() noexcept { return Capture::any(); }

Capture* Capture::find(CUstream stream) noexcept {
  if (stream == nullptr) return nullptr;
  const uint64_t id = driver_capture_id(stream);
  const std::lock_guard lock(capture_directory().mutex);
  for (const auto& [capture, thread] : capture_directory().started) {
    if (capture->origin_.stream() == stream || capture->driver_id_ == id) return capture;
  }
  return nullptr;
}

Capture* Capture::of_this_thread() noexcept {
  if (!any()) return nullptr;
  const std::lock_guard lock(capture_directory().mutex);
  const auto& started = capture_directory().started;
  const auto found = std::ranges::find(started, std::this_thread::get_id(), &Started::thread);
  return found != started.end() ? found->capture : nullptr;
}

Capture::Capture(const CUDAStream& origin) : origin_(origin) {
  result_.launches = CapturedGraph::create(origin.device_index());
  ++count_;
}

Capture::~Capture() {
  const std::lock_guard lock(capture_directory().mutex);
  std::erase_if(capture_directory().started,
                [&](const Started& entry) { return entry.capture == this; });
  --count_;
}

void Capture::start() {
  driver_id_ = driver_capture_id(origin_);
  TORCH_CHECK(driver_id_ != 0, "the capture was invalidated as it began");
  const std::lock_guard lock(capture_directory().mutex);
  capture_directory().started.push_back({this, std::this_thread::get_id()});
  c10::detail::set_op_observer(&thread_observer);
}

CaptureResult Capture::finish() {
  result_.dataflow.finish();
  return std::move(result_);
}

LaunchContext Capture::add_launch(CUstream stream, const LaunchRequest& request) {
  const bool in_observed_op = c10::detail::current_op.op != nullptr && of_this_thread() == this;
  if (request.can_assert && in_observed_op) op_can_assert_ = true;
  const std::lock_guard lock(mutex_);
  return result_.launches->add(stream, request);
}

void Capture::remove_launch(uint64_t id) noexcept {
  const std::lock_guard lock(mutex_);
  result_.launches->abandon(id);
}

void Capture::keep(std::shared_ptr<const void> resource) {
  const std::lock_guard lock(mutex_);
  result_.resources.insert(std::move(resource));
}

bool Capture::observe(ArrayRef<StorageImpl*> read, ArrayRef<c10::detail::WrittenStorage> written,
                      bool outermost) noexcept {
  const bool can_assert = outermost ? std::exchange(op_can_assert_, false) : op_can_assert_;
  const auto on_device = [&](const StorageImpl* storage) {
    return storage->device() == origin_.device();
  };
  const bool touches_device =
      std::ranges::any_of(read, on_device) ||
      std::ranges::any_of(written, on_device, &c10::detail::WrittenStorage::storage);
  if (!touches_device || of(getCurrentCUDAStream(origin_.device_index())) != this) return false;
  result_.dataflow.add_op(read, written, can_assert, outermost);
  return true;
}

}  // namespace c10::inline sconce::cuda::detail
