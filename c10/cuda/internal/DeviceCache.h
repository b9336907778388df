#pragma once

// One device's memory: an arena for each stream and private pool, and all dealings with the driver.

#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAEvent.h>
#include <c10/cuda/internal/Arena.h>
#include <c10/cuda/internal/Devices.h>

#include <cuda.h>

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace c10::inline sconce::cuda::detail {

// What every allocation on a device touches. Apart from DeviceCache so as to need no constructor.
class alignas(64) DeviceTally {
 public:
  struct Amount {
    int64_t blocks;
    int64_t bytes;
  };

  void add(size_t size) noexcept {
    const uint64_t now = in_use_.fetch_add(pack(size), std::memory_order_relaxed) + pack(size);
    raise(peak_blocks_, now >> kUnitBits);
    raise(peak_units_, now & kUnitMask);
  }
  void remove(size_t size) noexcept { in_use_.fetch_sub(pack(size), std::memory_order_relaxed); }

  Amount current() const noexcept { return amount(in_use_ >> kUnitBits, in_use_ & kUnitMask); }
  Amount peak() const noexcept { return amount(peak_blocks_, peak_units_); }
  void reset_peak() noexcept {
    peak_blocks_ = in_use_ >> kUnitBits;
    peak_units_ = in_use_ & kUnitMask;
  }

  // Set during a capture and while caching is off: the stream's own arena may not be the right one.
  std::atomic<bool> diverted{false};

 private:
  // Blocks and 512-byte units share a word, so that both cost one atomic. That allows 4 TiB.
  static constexpr int kUnitBits = 33;
  static constexpr uint64_t kUnitMask = (uint64_t{1} << kUnitBits) - 1;

  static uint64_t pack(size_t size) noexcept { return kUnitMask + 1 + size / kBlockAlignment; }
  static Amount amount(uint64_t blocks, uint64_t units) noexcept {
    return {static_cast<int64_t>(blocks), static_cast<int64_t>(units * kBlockAlignment)};
  }
  static void raise(std::atomic<uint64_t>& peak, uint64_t value) noexcept {
    uint64_t known = peak.load(std::memory_order_relaxed);
    while (value > known && !peak.compare_exchange_weak(known, value, std::memory_order_relaxed)) {
    }
  }

  std::atomic<uint64_t> in_use_{0};
  std::atomic<uint64_t> peak_blocks_{0};
  std::atomic<uint64_t> peak_units_{0};
};

extern constinit PerDevice<DeviceTally> device_tallies;

// Everything here is off the warm path, and takes the device's lock.
class DeviceCache {
 public:
  static DeviceCache& of(DeviceIndex device);

  // `size` is `bytes` rounded up to kBlockAlignment.
  Block* allocate(size_t bytes, size_t size, const StreamState& stream);
  // For a block that other streams use, or that is uncached.
  void free(Block* block) noexcept;
  void empty();

  void begin_pool(MempoolId_t id, std::function<bool(cudaStream_t)> filter);
  void end_pool(MempoolId_t id);
  void release_pool(MempoolId_t id);

  void set_caching(bool caching);
  bool is_caching();
  void set_limit(size_t bytes);
  CUDACachingAllocator::DeviceStats stats();
  void reset_peak();

 private:
  struct Pool {
    int references = 0;
    std::map<const StreamState*, Arena> arenas;
  };
  struct Capture {
    MempoolId_t pool;
    std::function<bool(cudaStream_t)> filter;
  };
  // A freed block that other streams may still be using, or that a capture keeps from the driver.
  struct Waiting {
    Block* block;
    std::vector<CUDAEvent> events;
  };

  explicit DeviceCache(DeviceIndex device);

  void update_diverted();
  bool is_capturing() const;
  Arena& arena_for(const StreamState& stream);
  Block* try_allocate(size_t bytes, size_t size, Arena& arena, CUresult& status);
  Block* grow(size_t bytes, size_t size, Arena& arena, CUresult& status);
  void mark_uses(Waiting& waiting);
  void reclaim_waiting(bool wait);
  void recycle(Block* block);
  void release(Segment segment);
  void release_free_segments(Arena& arena);
  void release_dead_pools();
  void release_everything();

  // Recursive because a check that fails under it reads the statistics and empties the cache.
  std::recursive_mutex mutex_;
  DeviceIndex device_;
  bool caching_;
  bool busy_ = false;  // inside a call to the driver, so the lists must stay as they are
  size_t limit_ = SIZE_MAX;
  std::map<MempoolId_t, Pool> pools_;
  std::vector<Capture> captures_;
  std::list<Waiting> waiting_;
  CUDACachingAllocator::DeviceStats stats_;  // of segments, and of blocks that no live arena counts
};

std::string format_bytes(size_t bytes);
// How the device's memory is spent, for an out-of-memory error.
std::string describe_memory(DeviceIndex device);

}  // namespace c10::inline sconce::cuda::detail
