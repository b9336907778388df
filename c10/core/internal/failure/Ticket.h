#pragma once

#include <c10/util/ArrayRef.h>
#include <c10/util/SmallVector.h>
#include <c10/util/intrusive_ptr.h>

#include <exception>

namespace c10::detail::inline sconce {

class Owner;
class Ticket;

using TicketRef = intrusive_ptr<Ticket>;

/// One is enough to fail the data. The others are kept so that a read delivers them along with it.
inline constexpr size_t kMaxFailuresKept = 32;

/// One launch that can fail, or a join of several.
class Ticket : public intrusive_ptr_target {
 public:
  enum class Outcome : uint8_t { Pending, Clean, Failed };

  virtual ~Ticket() = default;

  /// Empty except for a join, whose members are never joins.
  virtual ArrayRef<TicketRef> members() const noexcept { return {}; }
  virtual Outcome outcome() const noexcept = 0;
  /// For a launch.
  virtual void wait() const {}
  /// Tells the current owner of the failure, and returns the exception for it.
  virtual std::exception_ptr deliver() = 0;

  /// Visits the launches, earliest first.
  template <class Visit>
  void for_each_launch(Visit visit) {
    const ArrayRef<TicketRef> launches = members();
    if (launches.empty()) visit(*this);
    for (const TicketRef& launch : launches) visit(*launch);
  }

  bool includes(const Ticket& launch) const noexcept;

  /// For a launch: whether the turn in which it was made still lasts.
  bool is_in_its_turn() const noexcept;
  /// Call it before the owner can go, if others may still hold the ticket.
  void disown() noexcept;

  uint64_t time = 0;  ///< The ticket_clock before the launch.
  std::atomic<const Owner*> owner = nullptr;
  uint32_t turn = 0;  ///< The owner's, at the launch.
  /// A hold or a suspicion ends when the owner is told, so a throw at anybody else will not do.
  std::atomic<bool> awaited = false;

 private:
  class OwnerLock;

  mutable std::atomic_flag owner_in_use_;
};

/// Merges tickets into one, leaving out those that finished clean.
class TicketMerge {
 public:
  /// False if it has finished clean.
  bool add(TicketRef ticket) noexcept;
  TicketRef finish() noexcept;

 private:
  SmallVector<TicketRef, 4> sources_;  // keeps the others alive
  SmallVector<Ticket*, 8> pending_;
  SmallVector<Ticket*, 2> failed_;
};

TicketRef merged(TicketRef first, TicketRef second) noexcept;

/// Throws the earliest failure of `ticket`, which may be null.
void throw_if_failed(const TicketRef& ticket);

}  // namespace c10::detail::inline sconce
