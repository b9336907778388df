#pragma once

#include <c10/cuda/CUDADeviceAssertionHost.h>
#include <c10/cuda/CUDAStream.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

namespace c10::cuda::inline sconce::detail {

// What was launched, and by whom. All the text is immortal.
struct LaunchInfo {
  const char* kernel = "";
  const char* op = nullptr;
  CallSite op_site = CallSite::unknown();
  CallSite launch_site = CallSite::unknown();
  uint32_t graph = 0;  // for a replay, the CapturedGraph's number
  bool stamps = false;
  const char* origin = nullptr;  // in an exported model

  static LaunchInfo of(const LaunchRequest& request) noexcept {
    const auto& call = c10::detail::current_op;
    return {request.kernel,
            call.op,
            call.site,
            request.site,
            0,
            request.stamps,
            c10::detail::current_origin};
  }

  // "called at serve.cpp:88 in handle()".
  std::string where() const;
};

// Whether a launch now is a user's on raw pointers, of which no result is known.
inline bool is_outside_ops() noexcept { return c10::detail::current_op.op == nullptr; }

struct LaunchRecord {
  LaunchInfo info;
  uint64_t id;
  uint64_t horizon;  // the lane's last id when the driver had accepted the launch
};

// The launches on one stream. Threads that share a stream may reach the driver in another order
// than that of their ids, but any id above a launch's horizon certainly comes after it.
class Lane {
 public:
  static constexpr uint64_t kRingSize = 2048;  // twice what the driver queues on a stream
  static constexpr uint64_t kUnsubmitted = ~uint64_t{0};

  static Lane& of(const CUDAStream& stream) {
    Lane* const lane = stream.state().lane.load(std::memory_order_acquire);
    return C10_LIKELY(lane != nullptr) ? *lane : create(stream);
  }
  static std::vector<Lane*> all();

  const CUDAStream& stream() const noexcept { return stream_; }
  int device() const noexcept { return stream_.device_index(); }
  Word* stamp_address() const noexcept { return stamp_; }
  uint64_t stamp() const noexcept { return __atomic_load_n(stamp_, __ATOMIC_ACQUIRE); }

  // Unique in the process.
  uint64_t next_id() noexcept { return last_id_.fetch_add(1, std::memory_order_acq_rel) + 1; }
  uint64_t last_id() const noexcept { return last_id_.load(std::memory_order_acquire); }

  void open(uint64_t id, const LaunchInfo& info) noexcept {
    Entry& entry = ring_[id % kRingSize];
    entry.id.store(0, std::memory_order_release);
    entry.horizon.store(kUnsubmitted, std::memory_order_release);
    entry.kernel.store(info.kernel, std::memory_order_release);
    entry.op.store(info.op, std::memory_order_release);
    entry.op_site.store(info.op_site, std::memory_order_release);
    entry.launch_site.store(info.launch_site, std::memory_order_release);
    entry.graph.store(info.graph, std::memory_order_release);
    entry.stamps.store(info.stamps, std::memory_order_release);
    entry.origin.store(info.origin, std::memory_order_release);
    entry.id.store(id, std::memory_order_release);
  }

  // Returns the launch's horizon.
  uint64_t close(uint64_t id) noexcept {
    const uint64_t horizon = last_id();
    ring_[id % kRingSize].horizon.store(horizon, std::memory_order_release);
    return horizon;
  }

  void erase(uint64_t id) noexcept { ring_[id % kRingSize].id.store(0, std::memory_order_release); }

  // Whether a stamp or a wait has shown that the launches up to `horizon` have ended.
  bool has_passed(uint64_t horizon) noexcept {
    if (reached_.load(std::memory_order_acquire) > horizon) return true;
    return note_reached(stamp()) > horizon;
  }

  // Notes that the stream has got as far as `id`, and returns the furthest point known.
  uint64_t note_reached(uint64_t id) noexcept;

  // Waits for the stream, and delivers nothing.
  void wait();

  // True once in a while: then the stream stamps on behalf of a kernel that does not.
  bool is_due_for_stamp(uint64_t id) noexcept;

  // What the ring still holds, oldest first.
  std::vector<LaunchRecord> records() const;

  bool wants_stack_traces() const noexcept { return registry_.gather_launch_stacktrace; }
  void set_stack_trace(uint64_t id, std::string trace);
  std::string stack_trace(uint64_t id) const;

  const bool blocking;  // SCONCE_LAUNCH_BLOCKING

 private:
  // A LaunchRecord that can be read while it is being replaced: `id` tells if it was.
  struct alignas(64) Entry {
    std::atomic<uint64_t> id;
    std::atomic<uint64_t> horizon;
    std::atomic<const char*> kernel;
    std::atomic<const char*> op;
    std::atomic<CallSite> op_site;
    std::atomic<CallSite> launch_site;
    std::atomic<uint32_t> graph;
    std::atomic<bool> stamps;
    std::atomic<const char*> origin;
  };

  Lane(const CUDAStream& stream, uint64_t number);
  SCONCE_COLD static Lane& create(const CUDAStream& stream);
  std::optional<LaunchRecord> read(uint64_t id) const noexcept;

  CUDAStream stream_;
  Word* stamp_;
  const CUDAKernelLaunchRegistry& registry_;

  alignas(64) std::atomic<uint64_t> last_id_;
  std::atomic<uint64_t> reached_;
  std::atomic<uint64_t> last_stamp_by_stream_;
  Entry ring_[kRingSize];

  mutable std::mutex stack_traces_mutex_;
  std::vector<std::pair<uint64_t, std::string>> stack_traces_;
};

}  // namespace c10::cuda::inline sconce::detail
