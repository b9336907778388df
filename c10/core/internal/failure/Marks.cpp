#include <c10/core/internal/failure/Marks.h>

#include <c10/core/internal/failure/Owner.h>
#include <c10/core/internal/failure/TicketWatch.h>

#include <algorithm>
#include <functional>
#include <thread>

namespace c10::detail::inline sconce {

// Failed data in a part of a storage. It stays until it is overwritten.
struct Stain {
  TicketRef ticket;
  Spans spans;
  // If set, these bytes held its data, and `ticket` decides whether they were overwritten.
  TicketRef beneath{};
};

// A withheld or foreign write to an older storage. It counts until its writer is told.
struct Hold {
  TicketRef ticket;
  Region region;  // empty if unknown
  intrusive_ptr<Owner> writer;
  uint32_t turn;
  bool foreign;
  bool indexed;

  bool is_met_by_another(const Reading& reading) const {
    if (reading.way != Reading::Way::Whole && !foreign)
      return reading.way == Reading::Way::Lookup && !indexed && !region.empty() &&
             region.covers(reading.region);
    if (!indexed) return reading.region.overlaps(region);
    // A thread that has ended may have left the tensor as its result.
    return writer->state() == Owner::State::Abandoned && !region.empty() &&
           reading.region.covers(region);
  }
};

struct PartialMarks {
  std::vector<Stain> stains;
  std::vector<Hold> holds;
};

namespace {

constexpr uintptr_t kLocked = 1;
constexpr uintptr_t kHasParts = 2;

// Beyond these, precision is given up, so that a run of good ops stays cheap.
constexpr size_t kMaxHoldsPerWriter = 64;
constexpr int64_t kMaxSpansWhilePending = 64;

TicketRef ticket_in(uintptr_t word) {
  return TicketRef::reclaim(reinterpret_cast<Ticket*>(word & ~(kLocked | kHasParts)));
}

bool is_clean(const TicketRef& ticket) { return ticket->outcome() == Ticket::Outcome::Clean; }
bool has_failed(const TicketRef& ticket) { return ticket->outcome() == Ticket::Outcome::Failed; }

void drop_settled(PartialMarks& parts) {
  std::erase_if(parts.stains, [](const Stain& stain) {
    return stain.spans.empty() || is_clean(stain.ticket) ||
           (stain.beneath && is_clean(stain.beneath));
  });
  std::erase_if(parts.holds, [](const Hold& hold) {
    return !hold.writer->is_in_turn(hold.turn) || !hold.ticket || is_clean(hold.ticket);
  });
}

template <class Predicate>
TicketRef launches_where(Ticket& ticket, Predicate is_wanted) {
  TicketMerge merge;
  ticket.for_each_launch([&](Ticket& launch) {
    if (is_wanted(launch)) merge.add(TicketRef::reclaim_copy(&launch));
  });
  return merge.finish();
}

}  // namespace

void TicketSet::destroy() noexcept {
  if (watch_ != nullptr) {
    const std::lock_guard lock(TicketWatch::mutex());
    const auto watch = intrusive_ptr<TicketWatch>::reclaim(watch_);
    watch->storage_ = nullptr;
    watch->died_exposed_ = exposed();
  }
  ticket_in(word_.load(std::memory_order_acquire));
  delete parts_;
}

void StandIn::point_at(StorageImpl& storage) {
  const std::lock_guard lock(TicketWatch::mutex());
  TicketWatch::of(stand_in_)->storage_ = &storage;
}

Marks::Marks(StorageImpl& storage) noexcept : storage_(storage), set_(storage.tickets()) {
  uintptr_t word = set_.word_.load(std::memory_order_relaxed) & ~kLocked;
  while (!set_.word_.compare_exchange_weak(word, word | kLocked, std::memory_order_acquire)) {
    if ((word & kLocked) != 0) std::this_thread::yield();
    word &= ~kLocked;
  }
  whole_ = ticket_in(word);
  if (set_.parts_ != nullptr) drop_settled(*set_.parts_);
}

Marks::~Marks() {
  const PartialMarks* const parts = set_.parts_;
  const bool has_parts = parts != nullptr && !(parts->stains.empty() && parts->holds.empty());
  if (!has_parts) delete std::exchange(set_.parts_, nullptr);
  set_.word_.store(reinterpret_cast<uintptr_t>(whole_.release()) | (has_parts ? kHasParts : 0),
                   std::memory_order_release);
}

void Marks::set_unlocked(StorageImpl& storage, TicketRef ticket) noexcept {
  storage.tickets().word_.store(reinterpret_cast<uintptr_t>(ticket.release()),
                                std::memory_order_release);
}

PartialMarks& Marks::parts() {
  if (set_.parts_ == nullptr) set_.parts_ = new PartialMarks;
  return *set_.parts_;
}

void Marks::read(const Reading& reading, TicketMerge& inherited) noexcept {
  if (!inherited.add(whole_)) whole_ = nullptr;
  if (set_.parts_ == nullptr) return;
  for (const Stain& stain : parts().stains) {
    if (reading.region.overlaps(stain.spans)) inherited.add(stain.ticket);
  }
  for (const Hold& hold : parts().holds) {
    if (hold.writer.get() == Owner::current()) {
      inherited.add(hold.ticket);
    } else if (hold.is_met_by_another(reading)) {
      // Or requests that overlap would hand a failure on for ever, each by a hold of its own.
      inherited.add(launches_where(*hold.ticket, std::mem_fn(&Ticket::is_in_its_turn)));
    }
  }
}

Marks::Split Marks::split(TicketRef ticket) const noexcept {
  if (!ticket) return {};
  const auto is_own = [&](const Ticket& launch) {
    return set_.was_allocated_after(launch.time) || (whole_ && whole_->includes(launch));
  };
  bool any_own = false;
  bool any_older = false;
  ticket->for_each_launch(
      [&](const Ticket& launch) { (is_own(launch) ? any_own : any_older) = true; });
  if (!any_own) return {std::move(ticket), nullptr};
  if (!any_older) return {nullptr, std::move(ticket)};
  return {launches_where(*ticket, std::not_fn(is_own)), launches_where(*ticket, is_own)};
}

TicketRef Marks::write(const Writing& writing, TicketRef ticket) noexcept {
  using enum Writing::Way;
  if (writing.way != Result && writing.region.empty()) return nullptr;
  TicketRef suspects = set_.exposed() ? ticket : nullptr;
  const bool covers_all = writing.region.covers_all(storage_);
  if (writing.way == Result || (writing.way == Landed && covers_all)) {
    if (writing.replaces) overwrite(Region::everything(), nullptr);
    fail_with(std::move(ticket));
    return suspects;
  }

  auto [older, own] = split(std::move(ticket));
  // With a ticket of its own all of the storage is in doubt, and no part is worth clearing.
  if (writing.replaces && !own) overwrite(writing.region, writing.way == Landed ? nullptr : older);
  fail_with(std::move(own));
  if (!older) return suspects;
  if (writing.way == Landed) {
    parts().stains.push_back({std::move(older), writing.region.spans()});
    return suspects;
  }
  return merged(std::move(suspects), hold(writing, std::move(older)));
}

void Marks::overwrite(const Region& region, const TicketRef& unless_failed) {
  if (!unless_failed && region.covers_all(storage_)) {
    whole_ = nullptr;
    if (set_.parts_ != nullptr) parts() = {};
    return;
  }
  if (whole_ && !is_clean(whole_)) {
    parts().stains.push_back({whole_, {{0, static_cast<int64_t>(storage_.nbytes())}}});
  }
  whole_ = nullptr;
  if (set_.parts_ == nullptr) return;

  for (Hold& hold : parts().holds) {
    if (!unless_failed && region.covers(hold.region)) hold.region = {};
  }
  Spans holes;
  std::vector<Stain> undecided;
  for (Stain& stain : parts().stains) {
    const bool is_worth_it =
        region.span_count() <= kMaxSpansWhilePending || has_failed(stain.ticket);
    if (!is_worth_it || !region.overlaps(stain.spans)) continue;
    if (holes.empty()) holes = region.spans();
    Spans rest = without(stain.spans, holes);
    if (unless_failed) {
      const bool may_be_clean = stain.beneath && !has_failed(stain.beneath);
      undecided.push_back(
          {unless_failed, without(stain.spans, rest), may_be_clean ? stain.beneath : stain.ticket});
    }
    stain.spans = std::move(rest);
  }
  std::ranges::move(undecided, std::back_inserter(parts().stains));
}

// Returns the launches of which the writer would not otherwise be told.
TicketRef Marks::hold(const Writing& writing, TicketRef ticket) {
  Owner& writer = Owner::get();
  const uint32_t turn = writer.turn();
  const bool foreign = writing.way == Writing::Way::Foreign;
  TicketRef unannounced =
      launches_where(*ticket, [&](Ticket& launch) { return !writer.await(launch); });

  size_t count = 0;
  for (Hold& earlier : parts().holds) {
    if (earlier.writer.get() != &writer || earlier.turn != turn || earlier.foreign != foreign) {
      continue;
    }
    if (earlier.region != writing.region || earlier.indexed != writing.indexed) {
      if (++count < kMaxHoldsPerWriter) continue;
      earlier.region = foreign ? Region::everything() : Region();
    }
    earlier.ticket = merged(std::move(earlier.ticket), std::move(ticket));
    return unannounced;
  }
  parts().holds.push_back({std::move(ticket), writing.region,
                           intrusive_ptr<Owner>::reclaim_copy(&writer), turn, foreign,
                           writing.indexed});
  return unannounced;
}

}  // namespace c10::detail::inline sconce
