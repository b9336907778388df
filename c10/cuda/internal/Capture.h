#pragma once

#include <c10/cuda/internal/CapturedGraph.h>
#include <c10/cuda/internal/GraphDataflow.h>

#include <atomic>
#include <mutex>
#include <set>

namespace c10::inline sconce::cuda::detail {

struct CaptureResult {
  std::shared_ptr<CapturedGraph> launches;
  GraphDataflow dataflow;
  std::set<std::shared_ptr<const void>> resources;  // code and plans that the graph runs
};

// What Sconce learns of a graph between capture_begin and capture_end.
class Capture {
 public:
  static bool any() noexcept { return count_.load(std::memory_order_acquire) != 0; }
  // The capture that `stream` began or has joined.
  static Capture* of(CUstream_st* stream) noexcept { return any() ? find(stream) : nullptr; }
  static Capture* of_this_thread() noexcept;

  explicit Capture(const CUDAStream& origin);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture();

  // Call it once the driver has begun capturing.
  void start();
  CaptureResult finish();

  LaunchContext add_launch(CUstream_st* stream, const LaunchRequest& request);
  void remove_launch(uint64_t id) noexcept;
  void keep(std::shared_ptr<const void> resource);
  // As OpObserver::observe.
  bool observe(ArrayRef<StorageImpl*> read, ArrayRef<c10::detail::WrittenStorage> written,
               bool outermost) noexcept;

 private:
  static Capture* find(CUstream_st* stream) noexcept;

  static inline std::atomic<int> count_ = 0;

  CUDAStream origin_;
  uint64_t driver_id_ = 0;
  bool op_can_assert_ = false;
  std::mutex mutex_;  // other threads may launch on the captured streams
  CaptureResult result_;
};

}  // namespace c10::inline sconce::cuda::detail
