#pragma once

#include <c10/cuda/internal/graph/GraphDataflow.h>
#include <c10/cuda/internal/graph/ReplayHook.h>
#include <c10/cuda/internal/launch/CapturedGraph.h>

#include <atomic>
#include <map>
#include <set>
#include <thread>

namespace c10::cuda::inline sconce::detail {

// With the count of calls, and in one order for all graphs, since hooks take locks.
using ReplayHooks = std::map<std::shared_ptr<ReplayHook>, int64_t>;

struct CaptureResult {
  std::shared_ptr<CapturedGraph> launches;
  GraphDataflow dataflow;
  std::set<std::shared_ptr<const void>> resources{};  // code and plans that the graph runs
  ReplayHooks hooks{};
};

// What Sconce learns of a graph between capture_begin and capture_end.
class Capture {
 public:
  static bool any() noexcept { return count_.load(std::memory_order_acquire) != 0; }
  // This thread's capture, if `stream` began it or has joined it.
  static Capture* of(CUstream_st* stream) noexcept;
  static Capture* of_this_thread() noexcept;
  // The same as of(), but throws if work on the stream would go into any other graph, or bypass
  // this thread's, or if the stream has an Assembly.
  static Capture* for_work_on(CUstream_st* stream) {
    if (stream == nullptr) return nullptr;  // the default stream cannot be captured
    if (C10_UNLIKELY(any())) return admit(stream);
    refuse_foreign_capture(stream);
    return nullptr;
  }
  // Throws if another thread captures the stream. With `has_launched`, its graph is lost too.
  static void refuse_stranger(CUstream_st* stream, bool has_launched = false);

  // `displaced` was current before `origin`, and is not captured.
  Capture(const CUDAStream& origin, CUstream_st* displaced);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture();

  // Call it once the driver has begun capturing, or an Assembly has.
  void start();
  CaptureResult finish();

  LaunchContext add_launch(CUstream_st* stream, const LaunchRequest& request);
  void remove_launch(uint64_t id) noexcept;
  void keep(std::shared_ptr<const void> resource);
  uint64_t driver_id() const { return driver_id_; }
  void add_hooked_call(std::shared_ptr<ReplayHook> hook) { ++result_.hooks[std::move(hook)]; }
  // As in OpObserver.
  bool records(Device device) noexcept;
  bool remakes(StorageImpl& storage) { return result_.dataflow.remakes(storage); }
  bool observe(ArrayRef<c10::detail::StorageRead> reads, ArrayRef<c10::detail::StorageWrite> writes,
               bool outermost) noexcept;

 private:
  // Hold the directory's lock.
  static Capture* find(CUstream_st* stream, uint64_t driver_id) noexcept;
  static Capture* admit(CUstream_st* stream);
  static void refuse_foreign_capture(CUstream_st* stream);

  static inline std::atomic<int> count_ = 0;

  CUDAStream origin_;
  CUstream_st* displaced_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::atomic<uint64_t> driver_id_ = 0;
  std::atomic<bool> has_strangers_work_ = false;
  GraphDataflow::OpLaunches op_launches_;
  CaptureResult result_;
};

}  // namespace c10::cuda::inline sconce::detail
