#pragma once

// What a storage knows of the failures that its data may derive from. See docs/architecture.md.

#include <c10/macros/Macros.h>

#include <atomic>
#include <cstdint>

namespace c10::inline sconce {

class StorageImpl;
class TensorImpl;

}  // namespace c10::inline sconce

namespace c10::detail::inline sconce {

struct PartialMarks;
class TicketWatch;

/// Counts the tickets issued, which orders allocations against launches.
C10_API extern std::atomic<uint64_t> ticket_clock;
/// Grows as this thread enters each operator of a user's. No two threads share a value but zero.
C10_API extern SCONCE_THREAD_LOCAL uint64_t foreign_op_count;

/// The unsettled launches that a storage's data derives from. Usually none.
class TicketSet {
 public:
  explicit TicketSet(bool exposed) noexcept : exposed_(exposed) {}
  TicketSet(const TicketSet&) = delete;
  TicketSet& operator=(const TicketSet&) = delete;
  ~TicketSet() {
    if (!empty() || watch_ != nullptr) destroy();
  }

  bool empty() const noexcept { return word_.load(std::memory_order_relaxed) == 0; }
  /// Whether code outside Sconce may hold a pointer to the data.
  bool exposed() const noexcept { return exposed_.load(std::memory_order_relaxed); }
  bool was_allocated_after(uint64_t time) const noexcept { return birth_ > time; }
  bool was_allocated_by(uint64_t foreign_op) const noexcept {
    return maker_ >= foreign_op && maker_ <= foreign_op_count;
  }
  /// True the first time.
  bool expose() noexcept {
    return !exposed() && !exposed_.exchange(true, std::memory_order_relaxed);
  }

 private:
  friend class Marks;
  friend class TicketWatch;

  C10_API void destroy() noexcept;

  std::atomic<uintptr_t> word_ = 0;  // the whole storage's Ticket*, a lock, and "has parts_"
  PartialMarks* parts_ = nullptr;
  TicketWatch* watch_ = nullptr;
  uint64_t birth_ = ticket_clock.load(std::memory_order_relaxed);
  uint64_t maker_ = foreign_op_count;
  std::atomic<bool> exposed_;
};

/// Called when the host is about to see a tensor's data, after any wait.
C10_API void throw_if_failed(const TensorImpl& tensor);

/// For data that goes to another library, which could not learn of a failure.
C10_API void wait_and_throw_if_failed(const TensorImpl& tensor);

/// Called as a raw pointer leaves Sconce's sight. Throws if the data is known to have failed.
C10_API void expose(const TensorImpl& tensor);
C10_API void expose(StorageImpl& storage);

}  // namespace c10::detail::inline sconce
