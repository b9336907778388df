#pragma once

#include <c10/core/internal/failure/Ticket.h>
#include <c10/cuda/internal/failure/Failure.h>
#include <c10/cuda/internal/failure/FlaggedOwner.h>
#include <c10/cuda/internal/launch/Lane.h>

namespace c10::cuda::inline sconce::detail {

class CapturedGraph;

// The ticket of a launch or of a replay. Once it has finished clean it lets go of its slot.
class LaunchTicket final : public c10::detail::Ticket {
 public:
  explicit LaunchTicket(Slot& slot) : slot_(&slot) {}

  Outcome outcome() const noexcept override;
  void wait() const override;
  std::exception_ptr deliver() override;

  // Never null for one that has failed.
  Slot* slot() const noexcept { return slot_.load(std::memory_order_acquire); }

  Lane* lane = nullptr;
  uint64_t id = 0;

 private:
  friend class Slot;

  std::atomic<Slot*> slot_;
};

// What a launch needs on the device in order to fail, or to be withheld. Slots are never freed.
//
// Only the thread that holds its pool fills or reuses a slot. Other threads look at one through its
// ticket, or once it has failed: a failed slot changes only under the delivery lock.
class Slot {
 public:
  Slot(int device, Slot* older);

  void assign(Lane& lane, uint64_t id) noexcept {
    lane_.store(&lane, std::memory_order_release);
    ticket_->lane = &lane;
    ticket_->id = id;
  }
  void set_horizon(uint64_t horizon) noexcept {
    horizon_.store(horizon, std::memory_order_release);
  }
  // Makes its ticket the current owner's.
  void issue(const LaunchInfo& info, const FailureText& text, uint64_t pool_bit);
  // Keeps what `other` says on the device readable until this slot's launch has ended.
  void watch(Slot& other);
  // False if it is still in use.
  bool try_reuse();

  bool has_failed() const noexcept;
  bool has_ended() const noexcept;
  bool is_carried() const noexcept { return ticket_->use_count() > 1; }
  // A user's kernel outside any op.
  bool is_bare() const noexcept { return info_.op == nullptr && graph == nullptr; }

  Failure failure() const;
  void forget_failure() noexcept;

  LaunchTicket& ticket() const noexcept { return *ticket_; }
  // Once for each launch.
  c10::detail::TicketRef first_reference() const noexcept {
    ticket_->retain_first_copy();
    return c10::detail::TicketRef::reclaim(ticket_.get());
  }
  Word* words() const noexcept { return words_; }
  AssertionRecord* record() const noexcept { return record_; }
  FlaggedOwner& owner() const noexcept { return *owner_; }
  size_t row_bytes() const noexcept { return row_bytes_; }
  Slot* older() const noexcept { return older_; }

  bool delivered = false;  // under the delivery lock

  // What few launches have. It is dropped when the slot is reused.
  std::shared_ptr<const CapturedGraph> graph;
  std::string stack_trace;

 private:
  void set_row_bytes(size_t bytes);

  AssertionRecord* record_;
  Word* words_;
  intrusive_ptr<LaunchTicket> ticket_;
  std::atomic<Lane*> lane_ = nullptr;
  std::atomic<uint64_t> horizon_ = 0;
  intrusive_ptr<FlaggedOwner> owner_;
  size_t row_bytes_ = sizeof(AssertionRecord::few_rows);
  LaunchInfo info_;
  decltype(FailureText::describe) describe_ = nullptr;
  DimVector notes_;
  std::vector<Slot*> watched_;
  std::atomic<uint32_t> watchers_ = 0;
  Slot* older_;
};

}  // namespace c10::cuda::inline sconce::detail
