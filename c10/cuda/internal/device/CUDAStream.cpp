#include <c10/cuda/CUDAStream.h>

#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDATry.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/internal/check/Upcalls.h>
#include <c10/cuda/internal/device/Streams.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <unordered_map>
#include <utility>

namespace c10::cuda::inline sconce {

using detail::PerDevice;
using detail::StreamState;

constinit const PerDevice<StreamState> detail::default_streams =
    []<DeviceIndex... kDevices>(std::integer_sequence<DeviceIndex, kDevices...>) {
      return PerDevice<StreamState>{StreamState{.device = kDevices}...};
    }(std::make_integer_sequence<DeviceIndex, C10_COMPILE_TIME_MAX_GPUS>());

SCONCE_THREAD_LOCAL PerDevice<const StreamState*> detail::current_streams{};
SCONCE_THREAD_LOCAL CUstream detail::assembled_stream = nullptr;

namespace {

constexpr int kPriorities = 4;
constexpr size_t kStreamsPerPriority = 32;
constexpr size_t kMaxStatesPerHandle = 8;

// A device's streams other than its default one.
struct KnownStreams {
  struct Pool {
    std::array<const StreamState*, kStreamsPerPriority> streams{};
    size_t turns = 0;
  };

  StreamState& add(cudaStream_t handle, DeviceIndex device) {
    StreamState& state = by_id.emplace_back();
    state.handle = handle;
    state.id = static_cast<StreamId>(by_id.size());
    state.device = device;
    std::vector<const StreamState*>& states = by_handle[handle];
    states.insert(states.begin(), &state);
    return state;
  }

  std::mutex mutex;
  std::deque<StreamState> by_id;
  // The stream that has the handle now, then the destroyed ones that had it.
  std::unordered_map<cudaStream_t, std::vector<const StreamState*>> by_handle;
  std::array<Pool, kPriorities> pools;
};

KnownStreams& known_streams(DeviceIndex device) {
  static auto& devices = *new PerDevice<KnownStreams>;
  return devices[device];
}

const StreamState& find_stream(Stream stream) {
  TORCH_CHECK(stream.device_type() == kCUDA, stream, " is not a CUDA stream");
  const DeviceIndex device = detail::resolve_device(stream.device_index());
  if (stream.id() == 0) return detail::default_streams[device];
  KnownStreams& known = known_streams(device);
  const std::lock_guard lock(known.mutex);
  TORCH_CHECK(stream.id() > 0 && std::cmp_less_equal(stream.id(), known.by_id.size()),
              "there is no ", stream);
  return known.by_id[stream.id() - 1];
}

// Zero during a capture, which the question would spoil.
uint64_t driver_id_of(cudaStream_t stream) {
  if (cuda_try<&DriverAPI::cuStreamIsCapturing>(stream) != CU_STREAM_CAPTURE_STATUS_NONE) return 0;
  const detail::RelaxedCaptureMode relaxed;
  return cuda_try<&DriverAPI::cuStreamGetId>(stream);
}

bool is_idle(const StreamState* stream) {
  detail::Lane* const lane = stream->lane.load(std::memory_order_acquire);
  return lane == nullptr || detail::is_idle(*lane);
}

// A destroyed stream runs on, so its lane and cached memory pass to a new one only once it is idle.
// Null if the caller should wait for the device first.
const StreamState* state_of_external(cudaStream_t handle, DeviceIndex device, bool has_waited) {
  const uint64_t driver_id = driver_id_of(handle);
  KnownStreams& known = known_streams(device);
  const std::lock_guard lock(known.mutex);
  std::vector<const StreamState*>& states = known.by_handle[handle];
  if (!states.empty()) {
    const StreamState* const latest = states.front();
    if (!latest->is_external || driver_id == 0 || latest->driver_id == driver_id) return latest;
  }
  const auto is_free = [](const StreamState* state) {
    return state->is_external && is_idle(state);
  };
  if (const auto idle = std::ranges::find_if(states, is_free); idle != states.end()) {
    std::iter_swap(states.begin(), idle);
  } else if (states.size() < kMaxStatesPerHandle || has_waited) {
    known.add(handle, device).is_external = true;
  } else {
    return nullptr;
  }
  states.front()->driver_id = driver_id;
  return states.front();
}

}  // namespace

bool detail::has_been_replaced(const StreamState& stream) {
  if (!stream.is_external) return false;
  const uint64_t driver_id = driver_id_of(stream.handle);
  return driver_id != 0 && driver_id != stream.driver_id;
}

CUDAStream detail::create_stream(DeviceIndex device) {
  const CUDAGuard guard(device);
  const RelaxedCaptureMode relaxed;
  auto* const handle = cuda_try<&DriverAPI::cuStreamCreate>(CU_STREAM_NON_BLOCKING);
  const std::lock_guard lock(known_streams(device).mutex);
  return CUDAStream(known_streams(device).add(handle, device));
}

CUDAStream::CUDAStream(Stream stream) : state_(&find_stream(stream)) {}

bool CUDAStream::query() const {
  const CUDAGuard guard(device_index());
  detail::check_not_captured_by_others(*this);
  const detail::RelaxedCaptureMode relaxed;
  const detail::StreamWait wait(*this);
  const CUresult status = driver().cuStreamQuery(stream());
  if (status == CUDA_ERROR_NOT_READY) return false;
  C10_CUDA_DRIVER_CHECK(status, "while querying ", *this);
  wait.finished();
  detail::deliver_after_query();
  return true;
}

void CUDAStream::synchronize() const {
  const CUDAGuard guard(device_index());
  detail::check_not_captured_by_others(*this);
  const detail::RelaxedCaptureMode relaxed;
  const detail::StreamWait wait(*this);
  C10_CUDA_DRIVER_CHECK(driver().cuStreamSynchronize(stream()));
  wait.finished();
  detail::deliver_pending_failure();
}

bool CUDAStream::is_capturing() const {
  if (stream() == nullptr) return false;  // the default stream cannot be captured
  if (stream() == detail::assembled_stream) return true;
  const CUDAGuard guard(device_index());
  return cuda_try<&DriverAPI::cuStreamIsCapturing>(stream()) != CU_STREAM_CAPTURE_STATUS_NONE;
}

int CUDAStream::priority() const {
  const CUDAGuard guard(device_index());
  return cuda_try<&DriverAPI::cuStreamGetPriority>(stream());
}

std::tuple<int, int> CUDAStream::priority_range() {
  const CUDAGuard guard(current_device());
  int least = 0;
  int greatest = 0;
  C10_CUDA_DRIVER_CHECK(driver().cuCtxGetStreamPriorityRange(&least, &greatest));
  return {least, std::max(greatest, 1 - kPriorities)};
}

CUDAStream getDefaultCUDAStream(DeviceIndex device) {
  return CUDAStream(detail::default_streams[detail::resolve_device(device)]);
}

CUDAStream getCurrentCUDAStream(DeviceIndex device) {
  return CUDAStream(detail::current_stream(device));
}

void setCurrentCUDAStream(CUDAStream stream) {
  detail::current_streams[stream.device_index()] = &stream.state();
}

CUDAStream getStreamFromPool(int priority, DeviceIndex device) {
  device = detail::resolve_device(device);
  priority = std::clamp(priority, 1 - kPriorities, 0);
  KnownStreams& known = known_streams(device);
  const std::lock_guard lock(known.mutex);
  KnownStreams::Pool& pool = known.pools[-priority];
  const StreamState*& state = pool.streams[pool.turns % kStreamsPerPriority];
  if (state == nullptr) {
    const CUDAGuard guard(device);
    const detail::RelaxedCaptureMode relaxed;
    state = &known.add(
        cuda_try<&DriverAPI::cuStreamCreateWithPriority>(CU_STREAM_NON_BLOCKING, priority), device);
  }
  ++pool.turns;
  return CUDAStream(*state);
}

CUDAStream getStreamFromExternal(cudaStream_t stream, DeviceIndex device) {
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return getDefaultCUDAStream(device);
  // That handle means another stream on each thread, and cached memory is reused by handle.
  TORCH_CHECK(stream != CU_STREAM_PER_THREAD,
              "cudaStreamPerThread cannot be wrapped; give each thread a getStreamFromPool()");
  device = detail::resolve_device(device);
  const CUDAGuard guard(device);
  if (const StreamState* const state = state_of_external(stream, device, false)) {
    return CUDAStream(*state);
  }
  if (!detail::capture_in_progress()) detail::wait_for_device();
  return CUDAStream(*state_of_external(stream, device, true));
}

}  // namespace c10::cuda::inline sconce
