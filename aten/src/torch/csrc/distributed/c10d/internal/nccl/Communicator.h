#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/math/Handshake.h>
#include <c10/cuda/CUDAEvent.h>
#include <torch/csrc/distributed/c10d/internal/nccl/Meeting.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <future>

namespace c10d::detail::inline sconce {

class Stall;

/// A communicator that never blocks, and the watchdog that ends it. That is a thread which nobody
/// joins, since NCCL may hold it for as long as a graph has one of its collectives.
class Communicator : public std::enable_shared_from_this<Communicator> {
 public:
  /// For the current device.
  Communicator(Meeting meeting, int rank, int size);

  /// Throws if the others have not all come by the time-out.
  void connect(ncclConfig_t config, std::chrono::milliseconds timeout);

  /// Makes `call`, which checks NCCL's statuses, and waits until its work is in the stream. A
  /// `patience` of 0 leaves the time to the watchdog.
  void enqueue(const char* name, std::chrono::milliseconds patience,
               const std::function<void(ncclComm_t)>& call);

  /// Waits until the device is at most so many calls behind those that have been counted.
  void wait_for_room(const c10::cuda::CUDAEvent& last_end, int64_t most_calls) const;
  void count_queued(int64_t calls) { queued_ += calls; }

  /// Has the watchdog abort. Only the first cause counts.
  void break_off(std::string cause);
  bool is_broken() const;
  void throw_if_broken() const;
  /// For a host that has waited so long in vain. Throws the watchdog's account of why.
  void lose_patience(std::chrono::milliseconds waited);
  /// For work that leaves the ranks out of step if it throws.
  template <class Action>
  void or_break(const Action& action) {
    try {
      action();
    } catch (const c10::Error& error) {
      break_off(error.msg().substr(0, error.msg().find('\n')));
      throw;
    } catch (const std::exception& error) {
      break_off(error.what());
      throw;
    }
  }
  /// For the call that broke the group: NCCL's own thread may yet launch its kernel.
  void keep(std::vector<at::Tensor> buffers) noexcept { kept_ = std::move(buffers); }
  /// Takes no more calls, and has the watchdog end it in good order once its graphs are gone.
  void leave();
  /// Only the first call waits, and for a few seconds at most.
  void wait_until_gone();

  at::math::Progress* progress() const { return progress_; }
  int64_t* counters() const;
  int64_t* skips() const { return counters() + 2 + size_; }
  int64_t number() const { return number_; }

 private:
  ncclResult_t status();
  void wait_until_ready(std::chrono::milliseconds patience = {});
  void watch() noexcept;
  std::string find_loss(Stall& stall);
  std::string find_trouble(Stall& stall);
  void end_handle(bool in_order) noexcept;

  Meeting meeting_;
  const int rank_, size_;
  const int64_t number_;
  at::Tensor mapped_, counters_;
  std::vector<at::Tensor> kept_;
  at::math::Progress* progress_;
  int64_t queued_ = 0;
  std::atomic<int64_t> vain_wait_ms_ = 0;

  std::mutex calls_;  // An abort is safe only while no other thread is inside NCCL.
  ncclComm_t handle_ = nullptr;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_leaving_ = false;
  std::future<void> watchdog_ended_;
};

}  // namespace c10d::detail::inline sconce
