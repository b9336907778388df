#pragma once

// Makes Sconce's calls into a vendor library fail on purpose, to test code that handles the errors:
//
//   c10::cuda::InjectedFault fault(c10::cuda::driver().cuMemAlloc, CUDA_ERROR_OUT_OF_MEMORY);
//
// A guard acts on every thread. Guards on one entry must end in reverse order, and not while
// another thread is calling it. Calls that bypass the tables, such as cudaMalloc, are untouched.

#include <c10/cuda/CUDAHealth.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/detail/VendorTable.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

namespace c10::cuda::inline sconce {

template <class Signature>
class ReplacedEntry;

// Sends an entry's calls to a callable until the scope ends.
template <class Result, class... Args>
class ReplacedEntry<Result(Args...)> : Entry<Result(Args...)>::Replacement {
  using Target = Entry<Result(Args...)>;
  using Replacement = typename Target::Replacement;

 public:
  ReplacedEntry(const Target& entry, std::function<Result(Args...)> replacement)
      : entry_(entry), replacement_(std::move(replacement)), was_healthy_(health().ok()) {
    displaced_ =
        static_cast<Replacement*>(entry_.exchange_replacement(static_cast<Replacement*>(this)));
  }
  ReplacedEntry(const ReplacedEntry&) = delete;
  ReplacedEntry& operator=(const ReplacedEntry&) = delete;

  // A fatal error that was only pretended is forgotten, so health() recovers.
  ~ReplacedEntry() override {
    entry_.exchange_replacement(displaced_);
    if (was_healthy_) detail::forget_false_alarm();
  }

  // What the call would have done without this guard.
  Result call_original(Args... args) const {
    return displaced_ != nullptr ? displaced_->call(args...) : entry_.call_library(args...);
  }

 private:
  Result call(Args... args) override { return replacement_(args...); }

  const Target& entry_;
  std::function<Result(Args...)> replacement_;
  Replacement* displaced_ = nullptr;
  bool was_healthy_;
};

template <class Signature, class Callable>
ReplacedEntry(const Entry<Signature>&, Callable) -> ReplacedEntry<Signature>;

// Which calls fail: `times` of them, after the first `skip`.
struct FaultSchedule {
  int64_t skip = 0;
  int64_t times = INT64_MAX;
};

template <class Signature>
class InjectedFault;

// Makes an entry return `status`, without doing anything, until the scope ends.
template <class Result, class... Args>
class InjectedFault<Result(Args...)> {
 public:
  InjectedFault(const Entry<Result(Args...)>& entry, Result status, FaultSchedule schedule = {})
      : replaced_(entry, [this, status, schedule](Args... args) {
          const int64_t turn = calls_++ - schedule.skip;
          if (turn < 0 || turn >= schedule.times) return replaced_.call_original(args...);
          ++failures_;
          return status;
        }) {}

  int64_t calls() const noexcept { return calls_; }
  int64_t failures() const noexcept { return failures_; }

 private:
  std::atomic<int64_t> calls_{0};
  std::atomic<int64_t> failures_{0};
  ReplacedEntry<Result(Args...)> replaced_;
};

template <class Signature, class Status>
InjectedFault(const Entry<Signature>&, Status, FaultSchedule = {}) -> InjectedFault<Signature>;

}  // namespace c10::cuda::inline sconce
