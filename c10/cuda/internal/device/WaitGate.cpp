#include <c10/cuda/internal/device/WaitGate.h>

#include <c10/cuda/CUDAStream.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/internal/device/Devices.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

namespace c10::cuda::inline sconce::detail {

constinit std::atomic<std::chrono::milliseconds> longest_wait_for_capture{std::chrono::minutes(1)};

namespace {

// After this long a capture goes ahead of the queue, since an earlier capture may depend on it.
constexpr std::chrono::seconds kLongestYield{1};

class WaitGate {
 public:
  static WaitGate& get() {
    static auto& instance = *new WaitGate;
    return instance;
  }

  void enter_capture(const void* holder, DeviceIndex device) {
    std::unique_lock lock(mutex_);
    Turn& turn = turns_.emplace_back(Turn{holder, device, /*is_capture=*/true});
    changed_.wait_for(lock, kLongestYield, [&] { return !is_queued_behind_rival(turn); });
    changed_.wait(lock, [&] { return !has_rival_inside(turn); });
    turn.is_inside = true;
  }

  bool enter_wait(const void* holder, DeviceIndex device) {
    std::unique_lock lock(mutex_);
    Turn& turn = turns_.emplace_back(Turn{holder, device, /*is_capture=*/false});
    changed_.wait_for(lock, longest_wait_for_capture.load(),
                      [&] { return !has_rival_inside(turn) && !is_queued_behind_rival(turn); });
    turn.is_inside = !has_rival_inside(turn);
    return turn.is_inside;
  }

  void leave(const void* holder) {
    const std::lock_guard lock(mutex_);
    std::erase_if(turns_, [&](const Turn& turn) { return turn.holder == holder; });
    changed_.notify_all();
  }

  bool is_idle(DeviceIndex device) {
    const std::lock_guard lock(mutex_);
    return std::ranges::find(turns_, device, &Turn::device) == turns_.end();
  }

  // Whether it began a capture of the device, or its stream has joined one.
  bool is_this_thread_capturing(DeviceIndex device) {
    bool is_captured = false;
    {
      const std::lock_guard lock(mutex_);
      for (const Turn& turn : turns_) {
        if (!turn.is_capture || turn.device != device) continue;
        if (turn.thread == std::this_thread::get_id()) return true;
        is_captured = true;
      }
    }
    return is_captured && getCurrentCUDAStream(device).is_capturing();
  }

 private:
  struct Turn {
    const void* holder;
    DeviceIndex device;
    bool is_capture;
    bool is_inside = false;
    std::thread::id thread = std::this_thread::get_id();

    bool rivals(const Turn& other) const {
      return is_capture != other.is_capture && device == other.device;
    }
  };

  bool has_rival_inside(const Turn& turn) const {
    return std::ranges::any_of(
        turns_, [&](const Turn& other) { return other.is_inside && other.rivals(turn); });
  }

  bool is_queued_behind_rival(const Turn& turn) const {
    const auto first = std::ranges::find_if(
        turns_, [&](const Turn& other) { return &other == &turn || other.rivals(turn); });
    return &*first != &turn;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Turn> turns_;
};

void refuse_to_wait(DeviceIndex device, const char* why) {
  C10_CUDA_DRIVER_CHECK(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "cannot wait for cuda:", int{device},
                        ": ", why);
}

}  // namespace

bool is_gate_idle(DeviceIndex device) { return WaitGate::get().is_idle(device); }

CaptureTurn::CaptureTurn(DeviceIndex device) { WaitGate::get().enter_capture(this, device); }

CaptureTurn::~CaptureTurn() {
  if (!driver_is_gone()) WaitGate::get().leave(this);
}

DeviceWaitTurn::DeviceWaitTurn(DeviceIndex device) {
  WaitGate& gate = WaitGate::get();
  if (gate.is_this_thread_capturing(device)) {
    refuse_to_wait(device, "this thread is capturing a CUDA graph on it");
  }
  if (!gate.enter_wait(this, device)) {
    gate.leave(this);
    refuse_to_wait(device, "another thread's capture of a CUDA graph does not end");
  }
}

DeviceWaitTurn::~DeviceWaitTurn() { WaitGate::get().leave(this); }

}  // namespace c10::cuda::inline sconce::detail
