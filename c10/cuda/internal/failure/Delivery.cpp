#include <c10/cuda/internal/failure/Delivery.h>

#include <c10/core/internal/failure/Flow.h>
#include <c10/cuda/detail/CUDAFailureHooks.h>
#include <c10/cuda/internal/check/Upcalls.h>
#include <c10/cuda/internal/failure/SlotPool.h>
#include <c10/util/Warning.h>

#include <deque>
#include <map>

namespace c10::cuda::inline sconce::detail {
namespace {

using c10::detail::Ticket;
using c10::detail::TicketRef;
using OwnerState = FlaggedOwner::State;

constexpr size_t kDeliveredFailuresKept = C10_CUDA_DSA_ASSERTION_COUNT;
constexpr size_t kAbandonedOwnersKept = 1024;

// A failure whose slot has been reused. An owner needs only its earliest, since throwing that one
// excuses the later ones; so a thread that never synchronises holds one, however often it fails.
struct Orphan {
  intrusive_ptr<FlaggedOwner> owner;
  uint64_t time;
  Failure failure;
};

struct Ledger {
  std::mutex mutex;  // the delivery lock
  std::map<const FlaggedOwner*, Orphan> orphans;
  std::deque<intrusive_ptr<FlaggedOwner>> abandoned;
  std::deque<Failure> delivered;
};

Ledger& ledger() {
  static auto* const instance = new Ledger;
  return *instance;
}

bool is_undelivered(const Slot& slot) { return slot.has_failed() && !slot.delivered; }

bool is_waiting(const Slot& slot) {
  if (!slot.has_failed() || !slot.owner().owns(slot.ticket())) return false;
  return !slot.delivered || (slot.ticket().awaited && slot.owner().state() != OwnerState::Ended);
}

// Excused by another failure, though it may have left no failed result that a read would throw for.
// An op's second failure within a scope is no news; outside one it may be another request's.
bool is_overshadowed(const Slot& slot) {
  return is_undelivered(slot) && !is_waiting(slot) && slot.ticket().awaited &&
         (slot.is_bare() || slot.owner().kind == FlaggedOwner::Thread);
}

// Holds the delivery lock, and then warns of the failures that were given up meanwhile.
class LedgerLock {
 public:
  LedgerLock() { ledger().mutex.lock(); }
  LedgerLock(const LedgerLock&) = delete;
  LedgerLock& operator=(const LedgerLock&) = delete;

  ~LedgerLock() {
    ledger().mutex.unlock();
    for (const Failure& failure : lost_) {
      try {
        TORCH_WARN("a failure on the device was never delivered: ", failure.message());
      } catch (...) {  // ignored: a handler that throws must not break a launch or a destructor
      }
    }
  }

  void give_up(Slot& slot) {
    slot.delivered = true;
    lost_.push_back(slot.failure());
  }

  void give_up_orphan(const FlaggedOwner* owner) {
    if (auto node = ledger().orphans.extract(owner)) lost_.push_back(node.mapped().failure);
  }

  static void remember(const Failure& failure) {
    std::deque<Failure>& delivered = ledger().delivered;
    if (delivered.size() == kDeliveredFailuresKept) delivered.pop_front();
    delivered.push_back(failure);
  }

  static Failure hand_over(Slot& slot) {
    Failure failure = slot.failure();
    if (!std::exchange(slot.delivered, true)) remember(failure);
    return failure;
  }

  void tell(FlaggedOwner& owner, uint64_t time) {
    owner.tell(time);
    ledger().orphans.erase(&owner);
    SlotPool::for_each_slot(owner.pools, [&](Slot& slot) {
      if (is_overshadowed(slot) && slot.is_bare()) give_up(slot);
    });
  }

 private:
  std::vector<Failure> lost_;
};

enum class Which : uint8_t { Any, OnlyUncarried };

void throw_earliest(FlaggedOwner& owner, Which which) {
  // Lowered before the search, so that a kernel that fails during it raises the flag again.
  if (owner.flag() != nullptr) __atomic_store_n(owner.flag(), 0, __ATOMIC_SEQ_CST);
  const TicketRef suspects = owner.suspects();
  std::optional<Failure> failure;
  {
    LedgerLock lock;
    Slot* earliest = nullptr;
    const auto consider = [&](Slot& slot) {
      if (earliest == nullptr || slot.ticket().time < earliest->ticket().time) earliest = &slot;
    };
    bool look_again = false;
    SlotPool::for_each_slot(owner.pools, [&](Slot& slot) {
      if (!is_waiting(slot) || &slot.owner() != &owner) return;
      look_again = true;
      // A request that has lost a write must not be answered, whatever it reads.
      if (which == Which::Any || !slot.is_carried() || slot.ticket().awaited) consider(slot);
    });
    const auto consider_suspect = [&](Ticket& launch) {
      look_again |= !owner.owns(launch);
      if (launch.outcome() != Ticket::Outcome::Failed) return;
      consider(*static_cast<LaunchTicket&>(launch).slot());
    };
    if (suspects) suspects->for_each_launch(consider_suspect);

    const auto orphan = ledger().orphans.find(&owner);
    if (orphan != ledger().orphans.end() &&
        (earliest == nullptr || orphan->second.time < earliest->ticket().time)) {
      LedgerLock::remember(failure.emplace(orphan->second.failure));
      lock.tell(owner, orphan->second.time);
    } else if (earliest != nullptr) {
      failure = LedgerLock::hand_over(*earliest);
      lock.tell(owner, earliest->ticket().time);
    } else if (look_again) {
      owner.alert();
    }
  }
  if (failure) std::rethrow_exception(failure->exception());
}

bool may_throw_here() {
  return !mapped_memory_lost && std::uncaught_exceptions() == 0 && !this_thread_captures();
}

void deliver(Which which) {
  FlaggedOwner::refresh_current();
  FlaggedOwner* const owner = FlaggedOwner::current();
  if (owner == nullptr || !may_throw_here()) return;
  if (owner->is_flagged() || (owner->flag() == nullptr && owner->suspects())) {
    throw_earliest(*owner, which);
  }
}

}  // namespace

void deliver_owner_failure() {
  if (is_outside_ops()) deliver(Which::Any);
}

void deliver_uncarried_failure() {
  if (owner_flag() != 0 || c10::detail::needs_ticket_flow()) deliver(Which::OnlyUncarried);
}

void deliver_after_query() {
  if (is_outside_ops()) deliver_uncarried_failure();
}

void deliver_abandoned_failure() {
  if (!is_outside_ops() || FlaggedOwner::is_in_scope() || !may_throw_here()) return;
  std::vector<intrusive_ptr<FlaggedOwner>> flagged;
  {
    const LedgerLock lock;
    std::ranges::copy_if(ledger().abandoned, std::back_inserter(flagged),
                         [](const auto& owner) { return owner->is_flagged(); });
  }
  for (const auto& owner : flagged) throw_earliest(*owner, Which::Any);
}

std::exception_ptr deliver_by_read(Slot& slot) {
  std::optional<Failure> failure;
  {
    LedgerLock lock;
    FlaggedOwner* const reader = FlaggedOwner::current();
    const bool stands_in = is_waiting(slot) && slot.owner().state() == OwnerState::Abandoned;
    failure = LedgerLock::hand_over(slot);
    if (stands_in) lock.tell(slot.owner(), slot.ticket().time);
    if (reader != nullptr) lock.tell(*reader, slot.ticket().time);
  }
  return failure->exception();
}

void retire_failed_slot(Slot& slot) {
  LedgerLock lock;
  FlaggedOwner& owner = slot.owner();
  if (is_overshadowed(slot) || (is_waiting(slot) && owner.state() == OwnerState::Ended)) {
    lock.give_up(slot);
  } else if (is_waiting(slot)) {
    const auto held = ledger().orphans.find(&owner);
    if (held == ledger().orphans.end() || slot.ticket().time < held->second.time) {
      ledger().orphans.insert_or_assign(
          &owner, Orphan{intrusive_ptr<FlaggedOwner>::reclaim_copy(&owner), slot.ticket().time,
                         slot.failure()});
    }
  }
  slot.forget_failure();
}

void abandon(intrusive_ptr<FlaggedOwner> owner) noexcept {
  if (owner->pools == 0 || mapped_memory_lost) return end(*owner);
  owner->retire(OwnerState::Abandoned);
  intrusive_ptr<FlaggedOwner> oldest;
  {
    const LedgerLock lock;
    auto& abandoned = ledger().abandoned;
    // No slot or orphan refers to these, so they cannot fail any more.
    std::erase_if(abandoned, [](const auto& other) { return other.use_count() == 1; });
    abandoned.push_back(std::move(owner));
    if (abandoned.size() <= kAbandonedOwnersKept) return;
    oldest = std::move(abandoned.front());
    abandoned.pop_front();
  }
  end(*oldest);
}

void end(FlaggedOwner& owner) noexcept {
  if (mapped_memory_lost) return;
  owner.retire(OwnerState::Ended);
  if (!owner.is_flagged()) return;
  LedgerLock lock;
  lock.give_up_orphan(&owner);
  SlotPool::for_each_slot(owner.pools, [&](Slot& slot) {
    if (is_waiting(slot) && &slot.owner() == &owner && !slot.is_carried()) lock.give_up(slot);
  });
}

void log_undelivered_failures() noexcept {
  if (mapped_memory_lost) return;
  LedgerLock lock;
  while (!ledger().orphans.empty()) lock.give_up_orphan(ledger().orphans.begin()->first);
  SlotPool::for_each_slot(SlotPool::kEveryPool, [&](Slot& slot) {
    if (is_waiting(slot) || is_overshadowed(slot)) lock.give_up(slot);
  });
}

std::vector<Failure> undelivered_failures() {
  std::vector<Failure> failures;
  const LedgerLock lock;
  for (const auto& [owner, orphan] : ledger().orphans) failures.push_back(orphan.failure);
  SlotPool::for_each_slot(SlotPool::kEveryPool, [&](const Slot& slot) {
    if (is_waiting(slot)) failures.push_back(slot.failure());
  });
  return failures;
}

std::vector<Failure> recently_delivered_failures() {
  const LedgerLock lock;
  return {ledger().delivered.begin(), ledger().delivered.end()};
}

}  // namespace c10::cuda::inline sconce::detail
