#include <c10/core/internal/failure/Owner.h>

#include <c10/core/detail/TicketFlow.h>
#include <c10/core/internal/failure/Marks.h>

#include <algorithm>

namespace c10::detail::inline sconce {
namespace {

// Prunes a list only when it is full, and leaves it half empty, so that an entry costs a constant.
template <class List, class Prune>
void make_room(List& list, Prune prune) {
  if (list.size() < list.capacity()) return;
  prune();
  list.reserve(std::max<size_t>(16, 2 * list.size()));
}

}  // namespace

void Owner::set_current(Owner* owner) noexcept {
  current_ = owner;
  ticket_attention &= ~kOwnerHasSuspects;
  if (owner != nullptr) owner->refresh_attention();
}

void Owner::refresh_attention() const noexcept {
  if (current_ != this) return;
  ticket_attention &= ~kOwnerHasSuspects;
  if (has_suspects_.load(std::memory_order_relaxed)) ticket_attention |= kOwnerHasSuspects;
}

void Owner::tell(uint64_t time) noexcept {
  const std::lock_guard lock(mutex_);
  // The suspects are excused now, so what they may have written must fail by itself.
  for (const TicketRef& suspect : suspects_) fail_exposed_since(time, suspect);
  turn_.fetch_add(1, std::memory_order_relaxed);
  suspects_.clear();
  exposures_.clear();
  has_suspects_ = false;
  refresh_attention();
}

void Owner::retire(State state) noexcept {
  const std::lock_guard lock(mutex_);
  state_ = state;
  suspects_.clear();
  exposures_.clear();
}

bool Owner::await(Ticket& launch) noexcept {
  if (!owns(launch)) return false;
  launch.awaited.store(true, std::memory_order_relaxed);
  // Its flag may have been lowered since another owner's read delivered the failure.
  if (launch.outcome() == Ticket::Outcome::Failed) alert();
  return true;
}

void Owner::suspect(const TicketRef& ticket) noexcept {
  const std::lock_guard lock(mutex_);
  ticket->for_each_launch([&](Ticket& launch) {
    make_room(suspects_, [this] { drop_settled_suspects(); });
    const auto place = std::ranges::lower_bound(suspects_, launch.time, {},
                                                [](const TicketRef& known) { return known->time; });
    if (place != suspects_.end() && place->get() == &launch) return;
    fail_exposed_since(launch.time, *suspects_.insert(place, TicketRef::reclaim_copy(&launch)));
    if (!await(launch)) alert();
  });
  has_suspects_.store(true, std::memory_order_relaxed);
  refresh_attention();
}

void Owner::note_exposure(StorageImpl& storage) {
  const std::lock_guard lock(mutex_);
  TicketMerge earlier;
  for (const TicketRef& suspect : suspects_) {
    if (storage.tickets().was_allocated_after(suspect->time)) earlier.add(suspect);
  }
  if (TicketRef ticket = earlier.finish()) Marks(storage).fail_with(std::move(ticket));

  // The pointer to a failed input may be taken after that to the output.
  const std::lock_guard watching(TicketWatch::mutex());
  make_room(exposures_, [this] {
    std::erase_if(exposures_, [](const Exposure& old) { return old.storage->get() == nullptr; });
  });
  exposures_.push_back({TicketWatch::of(storage), ticket_clock.load(std::memory_order_relaxed)});
}

TicketRef Owner::suspects() noexcept {
  if (!has_suspects_.load(std::memory_order_relaxed)) {
    refresh_attention();
    return nullptr;
  }
  const std::lock_guard lock(mutex_);
  drop_settled_suspects();
  has_suspects_.store(!suspects_.empty(), std::memory_order_relaxed);
  refresh_attention();
  TicketMerge merge;
  for (const TicketRef& suspect : suspects_) merge.add(suspect);
  return merge.finish();
}

void Owner::drop_settled_suspects() noexcept {
  size_t failures = 0;
  std::erase_if(suspects_, [&](const TicketRef& suspect) {
    const Ticket::Outcome outcome = suspect->outcome();
    return outcome == Ticket::Outcome::Clean ||
           (outcome == Ticket::Outcome::Failed && ++failures > kMaxFailuresKept);
  });
}

void Owner::fail_exposed_since(uint64_t time, const TicketRef& ticket) noexcept {
  const auto first = std::ranges::upper_bound(exposures_, time, {}, &Exposure::time);
  if (first == exposures_.end()) return;
  const std::lock_guard watching(TicketWatch::mutex());
  for (auto exposure = first; exposure != exposures_.end(); ++exposure) {
    StorageImpl* const storage = exposure->storage->get();
    if (storage != nullptr && storage->tickets().was_allocated_after(time)) {
      Marks(*storage).fail_with(ticket);
    }
  }
}

}  // namespace c10::detail::inline sconce
