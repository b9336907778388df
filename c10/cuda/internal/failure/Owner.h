#pragma once

#include <c10/cuda/CUDADeviceAssertionHost.h>
#include <c10/util/intrusive_ptr.h>

#include <atomic>

namespace c10::inline sconce::cuda::detail {

// A request, or a thread outside any FailureScope. Its tickets keep it alive.
class Owner final : public intrusive_ptr_target {
 public:
  Owner() noexcept;
  ~Owner();

  // Null for a thread that has launched nothing that can fail.
  static Owner* current() noexcept;
  // The current owner, with a flag that this thread's checks see.
  static Owner& for_launch();
  // Points this thread's checks at the current owner's flag.
  static void refresh_thread_flag() noexcept;

  // Null until mapped memory exists.
  unsigned* flag() const noexcept;

  // Threads that launch for one owner at once may draw the same serial, which does no harm.
  uint64_t next_serial() noexcept {
    const uint64_t serial = last_serial() + 1;
    last_serial_.store(serial, std::memory_order_relaxed);
    return serial;
  }
  uint64_t last_serial() const noexcept { return last_serial_.load(std::memory_order_relaxed); }

  std::atomic<bool> shared = false;  // a handle exists, so another thread may launch for it
  std::atomic<bool> ended = false;
  uint64_t told_through = 0;  // the last serial when it was last thrown at; under the delivery lock

 private:
  std::atomic<unsigned*> flag_;
  std::atomic<uint64_t> last_serial_ = 0;
};

// Ends its owner when the last scope or handle goes.
class OwnerLease {
 public:
  OwnerLease() = default;
  OwnerLease(const OwnerLease&) = delete;
  OwnerLease& operator=(const OwnerLease&) = delete;
  ~OwnerLease();

  const intrusive_ptr<Owner> owner = make_intrusive<Owner>();
};

}  // namespace c10::inline sconce::cuda::detail
