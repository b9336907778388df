#include <c10/core/internal/failure/Ticket.h>

#include <c10/core/internal/failure/Owner.h>

#include <algorithm>
#include <thread>

namespace c10::detail::inline sconce {
namespace {

class Join final : public Ticket {
 public:
  ArrayRef<TicketRef> members() const noexcept override { return {list.data(), list.size()}; }
  std::exception_ptr deliver() override { return nullptr; }

  Outcome outcome() const noexcept override {
    Outcome all = Outcome::Clean;
    for (const TicketRef& launch : list) {
      const Outcome one = launch->outcome();
      if (one == Outcome::Failed) return one;
      if (one == Outcome::Pending) all = one;
    }
    return all;
  }

  SmallVector<TicketRef, 4> list;
};

template <class List>
void sort_and_deduplicate(List& tickets) noexcept {
  if (tickets.size() < 2) return;
  if (!std::ranges::is_sorted(tickets, {}, &Ticket::time)) {
    std::ranges::sort(tickets, {}, &Ticket::time);
  }
  tickets.erase(std::unique(tickets.begin(), tickets.end()), tickets.end());
}

}  // namespace

class Ticket::OwnerLock {
 public:
  explicit OwnerLock(const Ticket& ticket) noexcept : flag_(ticket.owner_in_use_) {
    while (flag_.test_and_set(std::memory_order_acquire)) std::this_thread::yield();
  }
  OwnerLock(const OwnerLock&) = delete;
  OwnerLock& operator=(const OwnerLock&) = delete;
  ~OwnerLock() { flag_.clear(std::memory_order_release); }

 private:
  std::atomic_flag& flag_;
};

bool Ticket::is_in_its_turn() const noexcept {
  const OwnerLock lock(*this);
  const Owner* const launcher = owner.load(std::memory_order_relaxed);
  return launcher != nullptr && launcher->is_in_turn(turn);
}

void Ticket::disown() noexcept {
  const OwnerLock lock(*this);
  owner.store(nullptr, std::memory_order_relaxed);
}

bool Ticket::includes(const Ticket& launch) const noexcept {
  return this == &launch ||
         std::ranges::binary_search(members(), launch.time, {},
                                    [](const TicketRef& member) { return member->time; });
}

bool TicketMerge::add(TicketRef ticket) noexcept {
  if (!ticket) return false;
  if (!sources_.empty() && sources_.back() == ticket) return true;
  const size_t before = pending_.size() + failed_.size();
  ticket->for_each_launch([this](Ticket& launch) {
    const Ticket::Outcome outcome = launch.outcome();
    if (outcome == Ticket::Outcome::Pending) pending_.push_back(&launch);
    if (outcome == Ticket::Outcome::Failed) failed_.push_back(&launch);
  });
  if (pending_.size() + failed_.size() == before) return false;
  sources_.push_back(std::move(ticket));
  return true;
}

TicketRef TicketMerge::finish() noexcept {
  sort_and_deduplicate(failed_);
  if (failed_.size() > kMaxFailuresKept) failed_.resize(kMaxFailuresKept);
  pending_.append(failed_.begin(), failed_.end());
  sort_and_deduplicate(pending_);
  if (pending_.empty()) return nullptr;
  if (pending_.size() == 1) return TicketRef::reclaim_copy(pending_.front());
  for (const TicketRef& source : sources_) {
    if (std::ranges::equal(source->members(), pending_, {}, &TicketRef::get)) return source;
  }
  auto* const join = new Join;
  join->list.reserve(pending_.size());
  for (Ticket* ticket : pending_) join->list.push_back(TicketRef::reclaim_copy(ticket));
  return TicketRef::reclaim(join);
}

TicketRef merged(TicketRef first, TicketRef second) noexcept {
  if (!first || first == second) return second;
  if (!second) return first;
  TicketMerge merge;
  merge.add(std::move(first));
  merge.add(std::move(second));
  return merge.finish();
}

void throw_if_failed(const TicketRef& ticket) {
  if (!ticket) return;
  std::exception_ptr earliest;
  ticket->for_each_launch([&](Ticket& launch) {
    if (launch.outcome() != Ticket::Outcome::Failed) return;
    const std::exception_ptr error = launch.deliver();
    if (!earliest) earliest = error;
  });
  if (earliest) std::rethrow_exception(earliest);
}

}  // namespace c10::detail::inline sconce
