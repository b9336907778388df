#include <c10/cuda/internal/failure/SlotPool.h>

#include <c10/cuda/internal/device/Devices.h>
#include <c10/cuda/internal/failure/Delivery.h>
#include <c10/util/internal/PerThread.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace c10::cuda::inline sconce::detail {
namespace {

constexpr size_t kMinFreeSlots = 32;

// They pass from a thread that ends to a new one.
struct ThreadPools {
  PerDevice<SlotPool*> by_device{};
  ThreadPools* next_idle = nullptr;
};

std::mutex pools_mutex;
ThreadPools* idle_pools = nullptr;
SCONCE_THREAD_LOCAL ThreadPools* thread_pools;

void park_pools(void* /*pools*/) {
  if (mapped_memory_lost) return;
  const std::lock_guard lock(pools_mutex);
  thread_pools->next_idle = idle_pools;
  idle_pools = std::exchange(thread_pools, nullptr);
}

SCONCE_COLD void prepare_pool(int device) {
  [[maybe_unused]] static const int registered = std::atexit(log_undelivered_failures);
  const std::lock_guard lock(pools_mutex);
  if (thread_pools == nullptr) {
    thread_pools =
        idle_pools != nullptr ? std::exchange(idle_pools, idle_pools->next_idle) : new ThreadPools;
    c10::detail::at_thread_exit<park_pools>(thread_pools);
  }
  SlotPool*& pool = thread_pools->by_device[device];
  if (pool == nullptr) pool = new SlotPool(device);
}

}  // namespace

SlotPool& SlotPool::of_this_thread(int device) {
  if (C10_UNLIKELY(thread_pools == nullptr || thread_pools->by_device[device] == nullptr)) {
    prepare_pool(device);
  }
  return *thread_pools->by_device[device];
}

SlotPool::SlotPool(int device) : device_(device), older_(newest_pool_) {
  if (older_ != nullptr) bit_ = std::rotl(older_->bit_, 1);
  newest_pool_ = this;
}

void SlotPool::sweep() {
  rows_in_flight_ = 0;
  const auto busy = std::partition(slots_.begin(), slots_.end(), [this](Slot* slot) {
    if (slot->try_reuse()) return true;
    if (!slot->has_failed()) rows_in_flight_ += static_cast<int64_t>(slot->row_bytes() * CHAR_BIT);
    return false;
  });
  free_ = busy - slots_.begin();
}

// Leaves at least a quarter free, so that sweeping costs each launch a constant.
void SlotPool::refill(Lane& lane) {
  sweep();
  if (rows_in_flight_ > kMaxRowsInFlight) {
    lane.wait();
    sweep();
  }
  while (free_ < std::max(kMinFreeSlots, slots_.size() / 4)) {
    slots_.reserve(std::bit_ceil(slots_.size() + 1));
    slots_.push_back(new Slot(device_, newest_slot_));
    newest_slot_ = slots_.back();
    std::swap(slots_[free_++], slots_.back());
  }
}

}  // namespace c10::cuda::inline sconce::detail
