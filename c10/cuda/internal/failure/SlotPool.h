#pragma once

#include <c10/cuda/internal/failure/Slot.h>
#include <c10/cuda/internal/launch/LaunchMemory.h>

namespace c10::cuda::inline sconce::detail {

// One thread's slots for one device. It grows with the launches in flight and the failures that are
// still carried, and outlives its thread.
class SlotPool {
 public:
  static constexpr uint64_t kEveryPool = ~uint64_t{0};

  static SlotPool& of_this_thread(int device);

  // Visits the slots of the pools whose bit() is in `bits`.
  template <class Visit>
  static void for_each_slot(uint64_t bits, Visit visit) {
    if (mapped_memory_lost) return;
    for (SlotPool* pool = newest_pool_; pool != nullptr; pool = pool->older_) {
      if ((pool->bit_ & bits) == 0) continue;
      for (Slot* slot = pool->newest_slot_; slot != nullptr; slot = slot->older()) visit(*slot);
    }
  }

  explicit SlotPool(int device);

  // The caller sets the slot's horizon before it takes another.
  Slot& take(Lane& lane, uint64_t id, int64_t rows) {
    rows_in_flight_ += rows;
    if (C10_UNLIKELY(free_ == 0 || rows_in_flight_ > kMaxRowsInFlight)) refill(lane);
    Slot& slot = *slots_[--free_];
    slot.assign(lane, id);
    return slot;
  }

  uint64_t bit() const noexcept { return bit_; }

 private:
  // Their bitmaps then take 64 MiB of pinned memory.
  static constexpr int64_t kMaxRowsInFlight = int64_t{1} << 29;

  C10_NOINLINE void refill(Lane& lane);
  void sweep();

  static inline std::atomic<SlotPool*> newest_pool_ = nullptr;

  std::vector<Slot*> slots_;  // the free ones first
  size_t free_ = 0;
  int64_t rows_in_flight_ = 0;
  int device_;
  uint64_t bit_ = 1;
  std::atomic<Slot*> newest_slot_ = nullptr;
  SlotPool* older_;
};

}  // namespace c10::cuda::inline sconce::detail
