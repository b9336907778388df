#include <c10/cuda/internal/failure/LaunchTicket.h>

#include <c10/cuda/internal/CapturedGraph.h>
#include <c10/cuda/internal/LaunchMemory.h>
#include <c10/cuda/internal/failure/Delivery.h>
#include <c10/util/internal/PerThread.h>

#include <algorithm>
#include <cstdlib>

namespace c10::inline sconce::cuda::detail {
namespace {

std::atomic<LaunchTicket*> newest_ticket;

// One thread's tickets for one device.
class TicketPool {
 public:
  LaunchTicket& take(int device) {
    if (C10_UNLIKELY(free_ == 0)) refill(device);
    return *tickets_[--free_];
  }

 private:
  static constexpr size_t kMinFree = 32;

  static bool try_reuse(LaunchTicket* ticket) {
    if (ticket->is_carried() || !ticket->has_ended()) return false;
    if (ticket->has_failed()) retire_failed_ticket(*ticket);
    ticket->escaped.store(false, std::memory_order_relaxed);
    ticket->graph = nullptr;
    ticket->stack_trace.clear();
    return true;
  }

  // Leaves at least a quarter free, so that sweeping costs each launch a constant.
  C10_NOINLINE void refill(int device) {
    free_ = std::partition(tickets_.begin(), tickets_.end(), try_reuse) - tickets_.begin();
    while (free_ < std::max(kMinFree, tickets_.size() / 4)) {
      auto ticket = std::make_unique<LaunchTicket>(device);
      tickets_.push_back(ticket.release());
      std::swap(tickets_[free_++], tickets_.back());
    }
  }

  std::vector<LaunchTicket*> tickets_;  // the free ones first
  size_t free_ = 0;
};

// Pools outlive their threads, since their tickets do, and pass to new threads.
struct ThreadPools {
  std::vector<TicketPool> by_device;
  ThreadPools* next_idle = nullptr;
};

std::mutex idle_mutex;
ThreadPools* idle_pools = nullptr;
SCONCE_THREAD_LOCAL ThreadPools* thread_pools;

void park_pools(void* /*pools*/) {
  if (mapped_memory_lost) return;
  const std::lock_guard lock(idle_mutex);
  thread_pools->next_idle = idle_pools;
  idle_pools = std::exchange(thread_pools, nullptr);
}

SCONCE_COLD void prepare_pool(size_t device) {
  [[maybe_unused]] static const int registered = std::atexit(log_undelivered_failures);
  if (thread_pools == nullptr) {
    const std::lock_guard lock(idle_mutex);
    thread_pools =
        idle_pools != nullptr ? std::exchange(idle_pools, idle_pools->next_idle) : new ThreadPools;
    c10::detail::at_thread_exit<park_pools>(thread_pools);
  }
  if (thread_pools->by_device.size() <= device) thread_pools->by_device.resize(device + 1);
}

}  // namespace

LaunchTicket::LaunchTicket(int device)
    : record_(static_cast<AssertionRecord*>(take_mapped_cell())),
      claim_(take_device_word(device)),
      older_(newest()) {
  while (!newest_ticket.compare_exchange_weak(older_, this, std::memory_order_acq_rel)) {
  }
}

LaunchTicket* LaunchTicket::newest() noexcept {
  return mapped_memory_lost ? nullptr : newest_ticket.load(std::memory_order_acquire);
}

LaunchTicket& LaunchTicket::issue(Lane& lane, uint64_t id, const LaunchInfo& info,
                                  const FailureText& text) {
  Owner& owner = Owner::for_launch();
  const auto device = static_cast<size_t>(lane.device());
  if (C10_UNLIKELY(thread_pools == nullptr || thread_pools->by_device.size() <= device)) {
    prepare_pool(device);
  }
  LaunchTicket& ticket = thread_pools->by_device[device].take(lane.device());
  if (ticket.owner_.get() != &owner) {
    ticket.owner_ = intrusive_ptr<Owner>::reclaim_copy(&owner);
    ticket.record_->owner_flag = owner.flag();
  }
  ticket.serial = owner.next_serial();
  ticket.lane_ = &lane;
  ticket.id_ = id;
  ticket.info_ = info;
  ticket.describe_ = text.describe;
  ticket.notes_.assign(text.notes.begin(), text.notes.end());
  ticket.set_horizon(Lane::kUnsubmitted);
  return ticket;
}

bool LaunchTicket::has_failed() const noexcept {
  FailureKind kind{};
  __atomic_load(&record_->kind, &kind, __ATOMIC_ACQUIRE);
  return kind != FailureKind::None;
}

bool LaunchTicket::has_ended() const noexcept {
  const uint64_t horizon = horizon_.load(std::memory_order_acquire);
  return horizon == 0 || lane_->has_passed(horizon);
}

LaunchTicket::Outcome LaunchTicket::outcome() const noexcept {
  if (mapped_memory_lost) return delivered ? Outcome::Failed : Outcome::Clean;
  const bool ended = has_ended();  // first: a launch may fail between the two looks
  if (has_failed()) return Outcome::Failed;
  return ended ? Outcome::Clean : Outcome::Pending;
}

std::exception_ptr LaunchTicket::deliver() {
  if (mapped_memory_lost) {
    return std::make_exception_ptr(Error("the data comes from an op that failed before fork()"));
  }
  return deliver_by_read(*this);
}

Failure LaunchTicket::failure() const {
  Failure failure{*record_, info_, {}, lane_, id_, describe_, notes_, stack_trace};
  if (graph != nullptr) {
    const CapturedLaunch& captured = graph->launch(record_->launch_id);
    failure.replay = std::exchange(failure.launch, captured.info);
    failure.describe = captured.describe;
    failure.notes = captured.notes;
  }
  return failure;
}

void LaunchTicket::forget_failure() noexcept {
  std::ranges::fill(record_->types, ValueType::Absent);
  FailureKind none = FailureKind::None;
  __atomic_store(&record_->kind, &none, __ATOMIC_RELEASE);
  delivered = false;
}

}  // namespace c10::inline sconce::cuda::detail
