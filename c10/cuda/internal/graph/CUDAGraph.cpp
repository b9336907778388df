#include <c10/cuda/CUDAGraph.h>

#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/internal/device/Streams.h>
#include <c10/cuda/internal/device/WaitGate.h>
#include <c10/cuda/internal/graph/Assembly.h>
#include <c10/cuda/internal/graph/Capture.h>
#include <c10/cuda/internal/graph/GraphReplayer.h>
#include <c10/util/ScopeGuard.h>

#include <map>

namespace c10::cuda::inline sconce {
namespace {

// A stream that nothing else uses meanwhile, which one from the shared pool would not be.
class BorrowedStream {
 public:
  BorrowedStream() : stream_(take(current_device())) {}
  BorrowedStream(const BorrowedStream&) = delete;
  BorrowedStream& operator=(const BorrowedStream&) = delete;
  ~BorrowedStream() {
    const std::lock_guard lock(mutex_);
    idle().emplace(stream_.device_index(), stream_);
  }

  CUDAStream get() const { return stream_; }

 private:
  static std::multimap<DeviceIndex, CUDAStream>& idle() {
    static auto* const streams = new std::multimap<DeviceIndex, CUDAStream>;
    return *streams;
  }

  static CUDAStream take(DeviceIndex device) {
    const std::lock_guard lock(mutex_);
    if (const auto node = idle().extract(device)) return node.mapped();
    return detail::create_stream(device);
  }

  static inline std::mutex mutex_;
  CUDAStream stream_;
};

void destroy(CUgraph graph) noexcept {
  if (graph != nullptr) C10_CUDA_CHECK_WARN(driver().cuGraphDestroy(graph));
}

}  // namespace

struct CUDAGraph::State {
  State(CUDAStream origin, MempoolId_t pool_id, bool keeps_waits_out)
      : stream(origin), pool(pool_id == MempoolId_t{} ? graph_pool_handle() : pool_id) {
    if (keeps_waits_out) turn.emplace(device());
    const auto is_captured = [thread = std::this_thread::get_id()](cudaStream_t candidate) {
      return thread == std::this_thread::get_id() && detail::Capture::of(candidate) != nullptr;
    };
    CUDACachingAllocator::beginAllocateToPool(device(), pool, is_captured);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    stop_allocating();
    if (capturing) {
      CUgraph graph = nullptr;
      C10_CUDA_IGNORE_ERROR(driver().cuStreamEndCapture(stream, &graph));
      destroy(graph);
    }
    capture.reset();
    replayer.reset();
    CUDACachingAllocator::releasePool(device(), pool);
  }

  DeviceIndex device() const { return stream.device_index(); }

  void stop_allocating() {
    if (std::exchange(allocating, false)) CUDACachingAllocator::endAllocateToPool(device(), pool);
  }

  CUDAStream stream;
  MempoolId_t pool;
  std::optional<detail::CaptureTurn> turn;
  bool allocating = true;
  bool capturing = false;
  std::unique_ptr<detail::Capture> capture;
  std::unique_ptr<detail::GraphReplayer> replayer;
};

MempoolId_t graph_pool_handle() {
  static std::atomic<CaptureId_t> count = 0;
  return {0, ++count};
}

CUDAGraph::CUDAGraph() = default;
CUDAGraph::CUDAGraph(CUDAGraph&& other) noexcept = default;
CUDAGraph& CUDAGraph::operator=(CUDAGraph&& other) noexcept = default;
CUDAGraph::~CUDAGraph() = default;

void CUDAGraph::reset() noexcept { state_.reset(); }

MempoolId_t CUDAGraph::pool() const {
  TORCH_CHECK(state_, "an empty CUDAGraph has no pool");
  return state_->pool;
}

void CUDAGraph::capture_begin(MempoolId_t pool, cudaStreamCaptureMode mode) {
  begin(pool, mode, nullptr);
}

void CUDAGraph::check_can_begin() const {
  TORCH_CHECK(!state_, "this CUDAGraph already holds a capture; call reset() first");
  TORCH_CHECK(detail::Capture::of_this_thread() == nullptr,
              "this thread is already capturing another CUDAGraph");
}

void CUDAGraph::begin(MempoolId_t pool, cudaStreamCaptureMode mode, cudaStream_t displaced) {
  check_can_begin();
  const CUDAGuard guard(current_device());
  const CUDAStream stream = getCurrentCUDAStream();
  TORCH_CHECK(stream != getDefaultCUDAStream(),
              "the default stream cannot be captured; make another stream current with a "
              "CUDAStreamGuard, or call CUDAGraph::capture(body)");

  auto state = std::make_unique<State>(stream, pool, /*keeps_waits_out=*/true);
  state->capture = std::make_unique<detail::Capture>(stream, displaced);
  C10_CUDA_DRIVER_CHECK(
      driver().cuStreamBeginCapture(stream, static_cast<CUstreamCaptureMode>(mode)));
  state->capturing = true;
  state->capture->start();
  state_ = std::move(state);
}

void CUDAGraph::capture_end() {
  TORCH_CHECK(state_ && state_->capturing, "capture_end() needs a capture_begin() before it");
  TORCH_CHECK(state_->capture.get() == detail::Capture::of_this_thread(),
              "capture_end() must be called on the thread that called capture_begin()");
  const auto leave_empty = make_scope_fail([&] { reset(); });
  const CUDAGuard guard(state_->device());
  state_->stop_allocating();

  CUgraph graph = nullptr;
  const auto destroy_graph = make_scope_exit([&] { destroy(graph); });
  state_->capturing = false;
  C10_CUDA_DRIVER_CHECK(driver().cuStreamEndCapture(state_->stream, &graph));
  detail::CaptureResult result = std::exchange(state_->capture, nullptr)->finish();
  state_->turn.reset();
  state_->replayer = std::make_unique<detail::GraphReplayer>(graph, std::move(result));
}

void CUDAGraph::capture(const std::function<void()>& body, MempoolId_t pool) {
  std::optional<BorrowedStream> borrowed;
  OptionalCUDAStreamGuard guard;
  // Other threads may be using the default stream, or one from the pool.
  const CUDAStream current = getCurrentCUDAStream();
  const bool is_shared = !current.state().is_external;
  if (is_shared) guard.reset_stream(borrowed.emplace().get());
  begin(pool, cudaStreamCaptureModeThreadLocal, is_shared ? current.stream() : nullptr);
  const auto leave_empty = make_scope_fail([&] { reset(); });
  body();
  capture_end();
}

void CUDAGraph::assemble(const std::function<void()>& body, MempoolId_t pool) {
  check_can_begin();
  const CUDAStream displaced = getCurrentCUDAStream();
  const BorrowedStream borrowed;
  const CUDAStreamGuard guard(borrowed.get());
  auto state = std::make_unique<State>(borrowed.get(), pool, /*keeps_waits_out=*/false);
  state->capture = std::make_unique<detail::Capture>(borrowed.get(), displaced.stream());
  detail::Assembly assembly(borrowed.get());
  state->capture->start();
  body();
  state->stop_allocating();
  detail::CaptureResult result = std::exchange(state->capture, nullptr)->finish();
  state->replayer = std::make_unique<detail::GraphReplayer>(assembly.graph(), std::move(result));
  state_ = std::move(state);
}

void CUDAGraph::replay(CallSite site) {
  TORCH_CHECK(state_ && state_->replayer, "replay() needs a finished capture");
  const CUDAGuard guard(state_->device());
  const CUDAStream stream = getCurrentCUDAStream();
  TORCH_CHECK(detail::Capture::of(stream) == nullptr,
              "a CUDAGraph cannot be replayed on a stream that is being captured");
  state_->replayer->replay(stream, site);
}

}  // namespace c10::cuda::inline sconce
