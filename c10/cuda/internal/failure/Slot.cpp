#include <c10/cuda/internal/failure/Slot.h>

#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/internal/device/Devices.h>
#include <c10/cuda/internal/failure/Delivery.h>
#include <c10/cuda/internal/launch/CapturedGraph.h>
#include <c10/cuda/internal/launch/LaunchMemory.h>

#include <algorithm>
#include <bit>

namespace c10::cuda::inline sconce::detail {
namespace {

constexpr size_t kFewRowBytes = sizeof(AssertionRecord::few_rows);
// A slot keeps a bitmap of up to this size for its next launch.
constexpr size_t kMaxKeptRowBytes = 4096;

std::vector<int64_t> bad_rows(const AssertionRecord& record) {
  std::vector<int64_t> rows;
  for (Word first = 0; first < record.row_count; first += kRowsPerWord) {
    for (unsigned bits = record.rows[first / kRowsPerWord]; bits != 0; bits &= bits - 1) {
      rows.push_back(static_cast<int64_t>(first) + std::countr_zero(bits));
    }
  }
  std::erase_if(rows, [&](int64_t row) { return std::cmp_greater_equal(row, record.row_count); });
  return rows;
}

}  // namespace

LaunchTicket::Outcome LaunchTicket::outcome() const noexcept {
  const Slot* const held = slot();
  if (held == nullptr) return Outcome::Clean;
  if (mapped_memory_lost) return held->delivered ? Outcome::Failed : Outcome::Clean;
  const bool ended = held->has_ended();  // first: a launch may fail between the two looks
  const bool failed = held->has_failed();
  if (slot() == nullptr) return Outcome::Clean;  // those may have been its next launch's
  return failed ? Outcome::Failed : ended ? Outcome::Clean : Outcome::Pending;
}

void LaunchTicket::wait() const {
  const CUDAGuard guard(lane->stream().device_index());
  // An external stream may be gone, and one that is being captured cannot be waited for.
  const bool can_wait = !lane->stream().state().is_external && !lane->stream().is_capturing();
  can_wait ? lane->wait() : wait_for_device();
}

std::exception_ptr LaunchTicket::deliver() {
  if (mapped_memory_lost) {
    return std::make_exception_ptr(Error("the data comes from an op that failed before fork()"));
  }
  return deliver_by_read(*slot());
}

Slot::Slot(int device, Slot* older)
    : record_(static_cast<AssertionRecord*>(take_mapped_cell())),
      words_(take_device_words(device)),
      ticket_(make_intrusive<LaunchTicket>(*this)),
      older_(older) {
  record_->rows = record_->few_rows;
  record_->replay_word = words_ + kClaimWord;
}

void Slot::issue(const LaunchInfo& info, const FailureText& text, uint64_t pool_bit) {
  FlaggedOwner& owner = FlaggedOwner::for_launch();
  if (owner_.get() != &owner) {
    owner_ = intrusive_ptr<FlaggedOwner>::reclaim_copy(&owner);
    record_->owner_flag = owner.flag();
    if ((owner.pools.load(std::memory_order_relaxed) & pool_bit) == 0) owner.pools |= pool_bit;
  }
  if (C10_UNLIKELY(std::cmp_greater(text.rows, row_bytes_ * CHAR_BIT))) {
    set_row_bytes(std::bit_ceil(static_cast<size_t>(text.rows)) / CHAR_BIT);
  }
  ticket_->time = c10::detail::ticket_clock.fetch_add(1, std::memory_order_relaxed);
  ticket_->owner.store(&owner, std::memory_order_relaxed);
  ticket_->turn = owner.turn();
  info_ = info;
  describe_ = text.describe;
  notes_.assign(text.notes.begin(), text.notes.end());
}

void Slot::set_row_bytes(size_t bytes) {
  auto* const rows =
      bytes > kFewRowBytes ? static_cast<unsigned*>(take_mapped_block(bytes)) : record_->few_rows;
  if (row_bytes_ > kFewRowBytes) give_back_mapped_block(record_->rows, row_bytes_);
  record_->rows = rows;
  row_bytes_ = bytes;
}

void Slot::watch(Slot& other) {
  watched_.push_back(&other);
  ++other.watchers_;
}

bool Slot::try_reuse() {
  if (!has_ended()) return false;
  for (Slot* other : watched_) --other->watchers_;
  watched_.clear();
  if (has_failed()) {
    if (is_carried() || watchers_ != 0) return false;
    retire_failed_slot(*this);
  }
  if (is_carried()) {
    ticket_->disown();
    std::exchange(ticket_, make_intrusive<LaunchTicket>(*this))->slot_ = nullptr;
  }
  ticket_->awaited.store(false, std::memory_order_relaxed);
  if (row_bytes_ > kMaxKeptRowBytes) set_row_bytes(kFewRowBytes);
  graph = nullptr;
  stack_trace.clear();
  return true;
}

bool Slot::has_failed() const noexcept {
  FailureKind kind{};
  __atomic_load(&record_->kind, &kind, __ATOMIC_ACQUIRE);
  return kind != FailureKind::None;
}

bool Slot::has_ended() const noexcept {
  const uint64_t horizon = horizon_.load(std::memory_order_acquire);
  return horizon == 0 || lane_.load(std::memory_order_acquire)->has_passed(horizon);
}

Failure Slot::failure() const {
  Failure failure{*record_,  info_,  {},          ticket_->lane,     ticket_->id,
                  describe_, notes_, stack_trace, bad_rows(*record_)};
  if (graph != nullptr) {
    const CapturedLaunch& captured = graph->launch(record_->launch_id);
    if (captured.has_own_line()) failure.replay = info_;
    failure.launch = failure.replay ? captured.info : captured.called_at(info_.launch_site);
    failure.describe = captured.describe;
    failure.notes = captured.notes;
  }
  return failure;
}

void Slot::forget_failure() noexcept {
  std::ranges::fill(record_->types, ValueType::Absent);
  record_->row_count = 0;
  FailureKind none = FailureKind::None;
  __atomic_store(&record_->kind, &none, __ATOMIC_RELEASE);
  delivered = false;
}

}  // namespace c10::cuda::inline sconce::detail
