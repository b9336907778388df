#include <c10/core/Tickets.h>

#include <c10/core/Storage.h>
#include <c10/core/internal/failure/Ticket.h>

#include <algorithm>
#include <thread>
#include <tuple>

namespace c10::inline sconce::detail {

// Threads that only read a tensor may still drop its settled ticket, so the word needs a lock.
class TicketSetLock {
 public:
  explicit TicketSetLock(TicketSet& set) noexcept : word_(set.word_) {
    uintptr_t expected = word_.load(std::memory_order_relaxed) & ~kLocked;
    while (!word_.compare_exchange_weak(expected, expected | kLocked, std::memory_order_acquire)) {
      if ((expected & kLocked) != 0) std::this_thread::yield();
      expected &= ~kLocked;
    }
    ticket = TicketRef::reclaim(reinterpret_cast<Ticket*>(expected));
  }
  TicketSetLock(const TicketSetLock&) = delete;
  TicketSetLock& operator=(const TicketSetLock&) = delete;
  ~TicketSetLock() {
    word_.store(reinterpret_cast<uintptr_t>(ticket.release()), std::memory_order_release);
  }

  /// For an empty set that no other thread can reach. Takes over a reference.
  static void fill_unlocked(TicketSet& set, Ticket* first) noexcept {
    set.word_.store(reinterpret_cast<uintptr_t>(first), std::memory_order_release);
  }

  TicketRef ticket;

 private:
  static constexpr uintptr_t kLocked = 1;

  std::atomic<uintptr_t>& word_;
};

namespace {

// One is enough to fail the data. The others are kept so that a read delivers them along with it.
constexpr size_t kMaxFailuresPerStorage = 32;

SCONCE_THREAD_LOCAL Ticket* op_ticket;  // holds a reference
SCONCE_THREAD_LOCAL OpObserver* op_observer;

void refresh_attention() noexcept {
  ticket_attention = op_ticket != nullptr || op_observer != nullptr ? 1 : 0;
}

class Join final : public Ticket {
 public:
  ArrayRef<TicketRef> members() const noexcept override { return {list.data(), list.size()}; }
  Outcome outcome() const noexcept override { return Outcome::Pending; }
  std::exception_ptr deliver() override { return nullptr; }

  SmallVector<TicketRef, 4> list;
};

template <class Visit>
void for_each_launch(Ticket& ticket, Visit visit) {
  const ArrayRef<TicketRef> members = ticket.members();
  if (members.empty()) visit(ticket);
  for (const TicketRef& member : members) visit(*member);
}

template <class List>
void sort_and_deduplicate(List& tickets) noexcept {
  if (tickets.size() < 2) return;
  const auto earlier = [](const Ticket* a, const Ticket* b) {
    return std::tie(a->serial, a) < std::tie(b->serial, b);
  };
  if (!std::is_sorted(tickets.begin(), tickets.end(), earlier)) {
    std::sort(tickets.begin(), tickets.end(), earlier);
  }
  tickets.erase(std::unique(tickets.begin(), tickets.end()), tickets.end());
}

bool any_has_tickets(ArrayRef<StorageImpl*> storages) noexcept {
  return std::any_of(storages.begin(), storages.end(),
                     [](StorageImpl* storage) { return !storage->tickets().empty(); });
}

}  // namespace

SCONCE_THREAD_LOCAL uint32_t ticket_attention;

TicketRef load_ticket(TicketSet& set) noexcept {
  if (set.empty()) return nullptr;
  const TicketSetLock lock(set);
  return lock.ticket;
}

void store_ticket(TicketSet& set, TicketRef ticket) noexcept {
  if (!ticket && set.empty()) return;
  TicketSetLock lock(set);
  std::swap(lock.ticket, ticket);
}

void TicketSet::clear() noexcept { store_ticket(*this, nullptr); }

void TicketSet::destroy() noexcept {
  if (watch_ != nullptr) {
    const std::lock_guard lock(TicketWatch::mutex());
    intrusive_ptr<TicketWatch>::reclaim(watch_)->set_ = nullptr;
  }
  TicketRef::reclaim(reinterpret_cast<Ticket*>(word_.load(std::memory_order_acquire)));
}

std::mutex& TicketWatch::mutex() noexcept {
  static auto* const mutex = new std::mutex;
  return *mutex;
}

intrusive_ptr<TicketWatch> TicketWatch::of(TicketSet& set) {
  if (set.watch_ == nullptr) {
    set.watch_ = new TicketWatch;
    set.watch_->set_ = &set;
  }
  return intrusive_ptr<TicketWatch>::reclaim_copy(set.watch_);
}

bool TicketMerge::gather(Ticket& ticket) noexcept {
  const size_t before = pending_.size() + failed_.size();
  for_each_launch(ticket, [this](Ticket& launch) {
    const Ticket::Outcome outcome = launch.outcome();
    if (outcome == Ticket::Outcome::Pending) pending_.push_back(&launch);
    if (outcome == Ticket::Outcome::Failed) failed_.push_back(&launch);
  });
  return pending_.size() + failed_.size() != before;
}

void TicketMerge::add(TicketRef ticket) noexcept {
  if (ticket && gather(*ticket)) sources_.push_back(std::move(ticket));
}

void TicketMerge::add(TicketSet& set) noexcept {
  TicketRef ticket = load_ticket(set);
  if (!ticket || std::find(sources_.begin(), sources_.end(), ticket) != sources_.end()) return;
  if (gather(*ticket)) return sources_.push_back(std::move(ticket));
  TicketSetLock lock(set);
  if (lock.ticket == ticket) lock.ticket = nullptr;
}

TicketRef TicketMerge::finish() noexcept {
  sort_and_deduplicate(failed_);
  if (failed_.size() > kMaxFailuresPerStorage) failed_.resize(kMaxFailuresPerStorage);
  pending_.append(failed_.begin(), failed_.end());
  sort_and_deduplicate(pending_);
  if (pending_.empty()) return nullptr;
  if (pending_.size() == 1) return TicketRef::reclaim_copy(pending_.front());
  if (sources_.size() == 1 && sources_.front()->members().size() == pending_.size()) {
    return sources_.front();
  }
  auto* const join = new Join;  // NOLINT(bugprone-unhandled-exception-at-new)
  join->list.reserve(pending_.size());
  for (Ticket* ticket : pending_) join->list.push_back(TicketRef::reclaim_copy(ticket));
  return TicketRef::reclaim(join);
}

void attach_to_current_op(TicketRef ticket) noexcept {
  if (op_ticket != nullptr) {
    TicketMerge merge;
    merge.add(TicketRef::reclaim(op_ticket));
    merge.add(std::move(ticket));
    ticket = merge.finish();
  }
  op_ticket = ticket.release();
  refresh_attention();
}

bool move_op_ticket_to(TicketSet& set) noexcept {
  if (op_observer != nullptr || !set.empty()) return false;
  TicketSetLock::fill_unlocked(set, std::exchange(op_ticket, nullptr));
  refresh_attention();
  return true;
}

void set_op_observer(OpObserver* observer) noexcept {
  op_observer = observer;
  refresh_attention();
}

void pass_tickets(ArrayRef<StorageImpl*> read, ArrayRef<WrittenStorage> written,
                  bool outermost) noexcept {
  TicketRef passed = outermost ? TicketRef::reclaim(std::exchange(op_ticket, nullptr))
                               : TicketRef::reclaim_copy(op_ticket);
  refresh_attention();
  if (op_observer != nullptr && op_observer->observe(read, written, outermost)) return;
  if (written.empty()) return;

  if (any_has_tickets(read)) {
    TicketMerge merge;
    for (StorageImpl* storage : read) merge.add(storage->tickets());
    merge.add(std::move(passed));
    passed = merge.finish();
  }
  for (const WrittenStorage& output : written) {
    TicketSetLock lock(output.storage->tickets());
    TicketRef ticket = &output == &written.back() ? std::exchange(passed, nullptr) : passed;
    if (!output.overwritten && lock.ticket && lock.ticket != ticket) {
      TicketMerge merge;
      merge.add(std::move(lock.ticket));
      merge.add(std::move(ticket));
      ticket = merge.finish();
    }
    lock.ticket = std::move(ticket);
  }
}

void note_pointer_escape(StorageImpl& storage) noexcept {
  TicketMerge merge;
  merge.add(storage.tickets());
  if (const TicketRef unsettled = merge.finish()) {
    for_each_launch(*unsettled, [](Ticket& launch) { launch.escaped = true; });
  }
}

void throw_if_failed(StorageImpl& storage) {
  TicketMerge merge;
  merge.add(storage.tickets());
  const TicketRef unsettled = merge.finish();
  if (!unsettled) return;
  std::exception_ptr earliest;
  for_each_launch(*unsettled, [&](Ticket& launch) {
    if (launch.outcome() != Ticket::Outcome::Failed) return;
    const std::exception_ptr error = launch.deliver();
    if (!earliest) earliest = error;
  });
  if (earliest) std::rethrow_exception(earliest);
}

}  // namespace c10::inline sconce::detail
