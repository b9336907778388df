#pragma once

#include <torch/csrc/distributed/c10d/internal/nccl/Incident.h>
#include <torch/csrc/distributed/c10d/internal/nccl/Meeting.h>

namespace c10d::detail::inline sconce {

/// In Progress::begun, which the device counts from 1.
inline constexpr int64_t kConnecting = -1;

template <class T>
T acquire(const T& word) {
  T value{};
  __atomic_load(&word, &value, __ATOMIC_ACQUIRE);
  return value;
}

/// The call that the device is in, and for how long the watchdog has seen it there.
class Stall {
  using Clock = std::chrono::steady_clock;
  using Progress = at::math::Progress;

 public:
  /// False if it is in none, or is moving on.
  bool look_at(const Progress& progress) {
    const int64_t begun = acquire(progress.begun);
    const Progress::Call call = progress.call;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    // The next call is written only once this one has ended.
    if (acquire(progress.ended) == begun || acquire(progress.begun) != begun) return false;
    if (begun != begun_) *this = Stall(begun, call);
    return true;
  }

  Stall() = default;

  std::chrono::milliseconds age() const {
    return std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - since_);
  }
  /// Since it last said so.
  bool has_aged_by(std::chrono::milliseconds time) {
    if (age() < noted_age_ + time) return false;
    noted_age_ = age();
    return true;
  }
  std::chrono::milliseconds timeout() const { return std::chrono::milliseconds(call_.timeout_ms); }

  bool is_connecting() const { return begun_ == kConnecting; }

  Meeting::Place place(int rank) const {
    if (is_connecting()) return {"the connection"};
    std::string name = c10::str("collective ", call_.signature.sequence);
    if (call_.peer >= 0)
      name += c10::str(" between ranks ", std::min(rank, call_.peer), " and ",
                       std::max(rank, call_.peer));
    return {name, call_.peer, " (" + describe_call(call_.signature) + ')'};
  }

  bool is_announced = false;

 private:
  Stall(int64_t begun, const Progress::Call& call) : begun_(begun), call_(call) {}

  int64_t begun_ = 0;
  Progress::Call call_{};
  std::chrono::milliseconds noted_age_{};
  Clock::time_point since_ = Clock::now();
};

}  // namespace c10d::detail::inline sconce
