#include <c10/cuda/internal/failure/Delivery.h>

#include <c10/cuda/CUDAFailureHooks.h>
#include <c10/cuda/internal/Capture.h>
#include <c10/cuda/internal/LaunchMemory.h>
#include <c10/cuda/internal/failure/LaunchTicket.h>
#include <c10/util/Warning.h>

#include <deque>
#include <map>

namespace c10::inline sconce::cuda::detail {
namespace {

constexpr size_t kDeliveredFailuresKept = 10;

// A failure whose ticket has been reused. An owner needs only its earliest, since throwing that one
// excuses the later ones; so a thread that never synchronises holds one, however often it fails.
struct Orphan {
  intrusive_ptr<Owner> owner;
  uint64_t serial;
  Failure failure;
};

struct Ledger {
  std::mutex mutex;  // the delivery lock
  std::map<const Owner*, Orphan> orphans;
  std::deque<Failure> delivered;

  void remember_delivered(const Failure& failure) {
    if (delivered.size() == kDeliveredFailuresKept) delivered.pop_front();
    delivered.push_back(failure);
  }

  void excuse_earlier_launches(Owner& owner) {
    owner.told_through = owner.last_serial();
    orphans.erase(&owner);
  }
};

Ledger& ledger() {
  static auto* const instance = new Ledger;
  return *instance;
}

bool is_waiting(const LaunchTicket& ticket) {
  return ticket.has_failed() && !ticket.delivered && ticket.serial > ticket.owner().told_through;
}

// Excused by another failure, and outside any op, so that no read will ever mention it.
bool is_overshadowed(const LaunchTicket& ticket) {
  return ticket.has_failed() && !ticket.delivered && !is_waiting(ticket) && ticket.is_bare();
}

template <class Visit>
void for_each_waiting(Visit visit) {
  for (LaunchTicket* ticket = LaunchTicket::newest(); ticket != nullptr; ticket = ticket->older()) {
    if (is_waiting(*ticket)) visit(*ticket);
  }
}

void log(const Failure& failure) noexcept try {
  TORCH_WARN("a failure on the device was never delivered: ", failure.message());
} catch (...) {  // ignored: a handler that throws must not break a launch or a destructor
}

void log_overshadowed() {
  std::vector<Failure> failures;
  {
    const std::lock_guard lock(ledger().mutex);
    for (LaunchTicket* ticket = LaunchTicket::newest(); ticket != nullptr;
         ticket = ticket->older()) {
      if (!is_overshadowed(*ticket)) continue;
      ticket->delivered = true;
      ledger().remember_delivered(failures.emplace_back(ticket->failure()));
    }
  }
  for (const Failure& failure : failures) log(failure);
}

void log_waiting(bool lost_only) noexcept {
  if (mapped_memory_lost) return;
  std::vector<Failure> failures;
  {
    const std::lock_guard lock(ledger().mutex);
    std::erase_if(ledger().orphans, [&](const auto& entry) {
      if (lost_only && !entry.first->ended) return false;
      failures.push_back(entry.second.failure);
      return true;
    });
    for_each_waiting([&](LaunchTicket& ticket) {
      if (lost_only && (ticket.is_carried() || !ticket.owner().ended)) return;
      ticket.delivered = true;
      failures.push_back(ticket.failure());
    });
  }
  for (const Failure& failure : failures) log(failure);
}

std::optional<Failure> take_earliest(Owner& owner, bool uncarried_only) {
  const std::lock_guard lock(ledger().mutex);
  // Lowered before the search, so that a kernel that fails during it raises the flag again.
  __atomic_store_n(owner.flag(), 0, __ATOMIC_SEQ_CST);

  LaunchTicket* earliest = nullptr;
  bool passed_over = false;
  for_each_waiting([&](LaunchTicket& ticket) {
    if (&ticket.owner() != &owner) return;
    if (uncarried_only && ticket.is_carried() && !ticket.escaped) {
      passed_over = true;
    } else if (earliest == nullptr || ticket.serial < earliest->serial) {
      earliest = &ticket;
    }
  });

  std::optional<Failure> failure;
  const auto orphan = ledger().orphans.find(&owner);
  if (orphan != ledger().orphans.end() && (!earliest || orphan->second.serial < earliest->serial)) {
    failure = orphan->second.failure;
  } else if (earliest != nullptr) {
    earliest->delivered = true;
    failure = earliest->failure();
  }

  if (failure) {
    ledger().remember_delivered(*failure);
    ledger().excuse_earlier_launches(owner);
  } else if (passed_over) {
    __atomic_store_n(owner.flag(), 1, __ATOMIC_RELAXED);
  }
  return failure;
}

void deliver(bool uncarried_only) {
  Owner::refresh_thread_flag();
  Owner* const owner = Owner::current();
  if (owner == nullptr || owner->flag() == nullptr || owner_flag() == 0) return;
  if (std::uncaught_exceptions() != 0 || Capture::of_this_thread() != nullptr) return;
  if (const auto failure = take_earliest(*owner, uncarried_only)) {
    log_overshadowed();
    std::rethrow_exception(failure->exception());
  }
}

}  // namespace

void deliver_owner_failure() {
  if (c10::detail::current_op.op == nullptr) deliver(false);
}

void deliver_uncarried_failure() {
  if (owner_flag() != 0) deliver(true);
}

std::exception_ptr deliver_by_read(LaunchTicket& ticket) {
  const Failure failure = ticket.failure();
  {
    const std::lock_guard lock(ledger().mutex);
    if (!std::exchange(ticket.delivered, true)) ledger().remember_delivered(failure);
    if (&ticket.owner() == Owner::current()) ledger().excuse_earlier_launches(ticket.owner());
  }
  log_overshadowed();
  return failure.exception();
}

void retire_failed_ticket(LaunchTicket& ticket) {
  std::optional<Failure> lost;
  {
    const std::lock_guard lock(ledger().mutex);
    if (is_waiting(ticket)) {
      Owner& owner = ticket.owner();
      const auto held = ledger().orphans.find(&owner);
      if (owner.ended) {
        lost = ticket.failure();
      } else if (held == ledger().orphans.end() || ticket.serial < held->second.serial) {
        ledger().orphans.insert_or_assign(&owner, Orphan{intrusive_ptr<Owner>::reclaim_copy(&owner),
                                                         ticket.serial, ticket.failure()});
      }
    }
    if (is_overshadowed(ticket)) lost = ticket.failure();
    ticket.forget_failure();
  }
  if (lost) log(*lost);
}

void log_lost_failures() noexcept { log_waiting(true); }

void log_undelivered_failures() noexcept { log_waiting(false); }

std::vector<Failure> undelivered_failures() {
  std::vector<Failure> failures;
  const std::lock_guard lock(ledger().mutex);
  for (const auto& [owner, orphan] : ledger().orphans) failures.push_back(orphan.failure);
  for_each_waiting([&](const LaunchTicket& ticket) { failures.push_back(ticket.failure()); });
  return failures;
}

std::vector<Failure> recently_delivered_failures() {
  const std::lock_guard lock(ledger().mutex);
  return {ledger().delivered.begin(), ledger().delivered.end()};
}

}  // namespace c10::inline sconce::cuda::detail
