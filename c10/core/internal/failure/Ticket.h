#pragma once

// What a device's back end needs in order to issue tickets.

#include <c10/core/Tickets.h>
#include <c10/util/SmallVector.h>
#include <c10/util/intrusive_ptr.h>

#include <exception>
#include <mutex>

namespace c10::inline sconce::detail {

using TicketRef = intrusive_ptr<Ticket>;

/// One launch that can fail, or a join of several.
class Ticket : public intrusive_ptr_target {
 public:
  enum class Outcome : uint8_t { Pending, Clean, Failed };

  virtual ~Ticket() = default;

  /// Empty except for a join, whose members are never joins.
  virtual ArrayRef<TicketRef> members() const noexcept { return {}; }
  virtual Outcome outcome() const noexcept = 0;
  /// Counts the failure as delivered, and returns the exception for it.
  virtual std::exception_ptr deliver() = 0;

  uint64_t serial = 0;                ///< Grows from each of an owner's launches to the next.
  std::atomic<bool> escaped = false;  ///< See note_pointer_escape.
};

TicketRef load_ticket(TicketSet& set) noexcept;
void store_ticket(TicketSet& set, TicketRef ticket) noexcept;

/// Merges tickets into one, leaving out those that finished clean.
class TicketMerge {
 public:
  void add(TicketRef ticket) noexcept;
  /// Also relieves `set` of a ticket that has finished clean.
  void add(TicketSet& set) noexcept;
  TicketRef finish() noexcept;

 private:
  bool gather(Ticket& ticket) noexcept;

  SmallVector<TicketRef, 4> sources_;  // keeps the others alive
  SmallVector<Ticket*, 8> pending_;
  SmallVector<Ticket*, 2> failed_;
};

/// Gives `ticket` to whatever the op in progress writes from now on.
void attach_to_current_op(TicketRef ticket) noexcept;

/// Does what pass_tickets would for a set that no other thread can reach, or returns false.
C10_API bool move_op_ticket_to(TicketSet& set) noexcept;

/// Sees every op of a thread that is capturing a graph.
class OpObserver {
 public:
  /// Returns true if the op was recorded instead of run, so that no data has moved yet.
  virtual bool observe(ArrayRef<StorageImpl*> read, ArrayRef<WrittenStorage> written,
                       bool outermost) noexcept = 0;

 protected:
  ~OpObserver() = default;
};

void set_op_observer(OpObserver* observer) noexcept;

/// A weak reference to a storage's tickets. Hold mutex() around every use.
class TicketWatch : public intrusive_ptr_target {
 public:
  static std::mutex& mutex() noexcept;
  static intrusive_ptr<TicketWatch> of(TicketSet& set);

  /// Null once the storage is gone.
  TicketSet* get() const noexcept { return set_; }

 private:
  friend class TicketSet;

  TicketSet* set_ = nullptr;
};

}  // namespace c10::inline sconce::detail
