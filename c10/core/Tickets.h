#pragma once

// How a failure on a device follows the data. See docs/assertions.md.

#include <c10/util/ArrayRef.h>

#include <atomic>

namespace c10::inline sconce {

class StorageImpl;

namespace detail {

class Ticket;
class TicketWatch;

/// The unsettled launches that a storage's data derives from. Usually none.
class TicketSet {
 public:
  TicketSet() = default;
  TicketSet(const TicketSet&) = delete;
  TicketSet& operator=(const TicketSet&) = delete;
  ~TicketSet() {
    if (!empty() || watch_ != nullptr) destroy();
  }

  bool empty() const noexcept { return word_.load(std::memory_order_relaxed) == 0; }
  C10_API void clear() noexcept;

 private:
  friend class TicketSetLock;
  friend class TicketWatch;

  C10_API void destroy() noexcept;

  std::atomic<uintptr_t> word_ = 0;  // a Ticket*, with a lock in the lowest bit
  TicketWatch* watch_ = nullptr;
};

struct WrittenStorage {
  StorageImpl* storage;
  bool overwritten;     ///< Every byte was replaced, and the op did not read this storage.
  bool result = false;  ///< The op returned it, and it is not one of its arguments.
};

/// Non-zero while this thread's ops must reach pass_tickets even if no operand has a ticket: the
/// op in progress launched something that can assert, or a graph is being captured.
C10_API extern SCONCE_THREAD_LOCAL uint32_t ticket_attention;

/// Called as each op ends, when an operand has tickets or ticket_attention is set. `outermost`
/// marks the op that the user called. An op that threw reports what it may have written in place.
C10_API void pass_tickets(ArrayRef<StorageImpl*> read, ArrayRef<WrittenStorage> written,
                          bool outermost) noexcept;

/// Called when the host is about to see the data of a storage that has tickets, after any wait.
C10_API void throw_if_failed(StorageImpl& storage);

/// Called when a raw pointer to such a storage leaves Sconce's sight. What is computed through it
/// inherits no ticket, so the owner's next blocking read of any data delivers the failure instead.
C10_API void note_pointer_escape(StorageImpl& storage) noexcept;

}  // namespace detail
}  // namespace c10::inline sconce
