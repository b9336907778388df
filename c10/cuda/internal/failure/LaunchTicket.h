#pragma once

#include <c10/core/internal/failure/Ticket.h>
#include <c10/cuda/internal/Lane.h>
#include <c10/cuda/internal/failure/Failure.h>
#include <c10/cuda/internal/failure/Owner.h>

namespace c10::inline sconce::cuda::detail {

class CapturedGraph;

// The ticket of a launch or of a replay, with its slot. Tickets are pooled and never freed.
//
// Only the thread that holds the pool issues or reuses a ticket. Other threads look at one through
// a reference, or once it has failed: a failed ticket changes only under the delivery lock.
class LaunchTicket final : public c10::detail::Ticket {
 public:
  // Takes a ticket from this thread's pool for the current owner.
  static LaunchTicket& issue(Lane& lane, uint64_t id, const LaunchInfo& info,
                             const FailureText& text);
  // The most recently made ticket; older() leads to all the others.
  static LaunchTicket* newest() noexcept;

  explicit LaunchTicket(int device);

  Outcome outcome() const noexcept override;
  std::exception_ptr deliver() override;

  void set_horizon(uint64_t horizon) noexcept {
    horizon_.store(horizon, std::memory_order_release);
  }
  bool has_failed() const noexcept;
  bool has_ended() const noexcept;
  bool is_carried() const noexcept { return use_count() > 1; }  // the pool holds one reference

  // A user's kernel outside any op.
  bool is_bare() const noexcept { return info_.op == nullptr && graph == nullptr; }

  Failure failure() const;
  void forget_failure() noexcept;

  Word* claim() const noexcept { return claim_; }
  AssertionRecord* record() const noexcept { return record_; }
  Owner& owner() const noexcept { return *owner_; }
  LaunchTicket* older() const noexcept { return older_; }

  bool delivered = false;  // under the delivery lock

  // What few launches have. It is dropped when the ticket goes back to the pool.
  std::shared_ptr<const CapturedGraph> graph;
  std::string stack_trace;

 private:
  AssertionRecord* record_;
  Word* claim_;
  Lane* lane_ = nullptr;
  std::atomic<uint64_t> horizon_ = 0;
  uint64_t id_ = 0;
  intrusive_ptr<Owner> owner_;
  LaunchInfo info_;
  decltype(FailureText::describe) describe_ = nullptr;
  DimVector notes_;
  LaunchTicket* older_;
};

}  // namespace c10::inline sconce::cuda::detail
