#pragma once

// One device's memory: an arena for each stream and private pool, and all dealings with the driver.

#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAEvent.h>
#include <c10/cuda/internal/device/Devices.h>
#include <c10/cuda/internal/memory/Arena.h>
#include <c10/cuda/internal/memory/ScratchPool.h>

#include <cuda.h>

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace c10::cuda::inline sconce::detail {

// Everything here is off the warm path, and takes the device's lock.
class DeviceCache {
 public:
  static DeviceCache& of(DeviceIndex device);

  // `size` is `bytes` rounded up to kBlockAlignment.
  Block* allocate(size_t bytes, size_t size, const StreamState& stream);
  // For a block that other streams use, or that is uncached.
  void free(Block* block) noexcept;
  void empty();
  void empty(const StreamState& stream);

  void begin_pool(MempoolId_t id, std::function<bool(cudaStream_t)> filter);
  void end_pool(MempoolId_t id);
  void release_pool(MempoolId_t id);
  std::shared_ptr<ScratchPool> scratch_pool(const StreamState& stream);

  void set_caching(bool caching);
  bool is_caching();
  void set_limit(size_t bytes);
  CUDACachingAllocator::DeviceStats stats();
  void reset_peak();

 private:
  struct Pool {
    int references = 0;
    std::map<const StreamState*, Arena> arenas;
    const StreamState* home = nullptr;  // of a scratch pool
    std::shared_ptr<ScratchPool> scratch{};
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
  bool caller_is_capturing() const;
  bool is_capturing() const;
  Pool& pool_for(const StreamState& stream);
  Arena& arena_in(Pool& pool, const StreamState& stream);
  Block* try_allocate(size_t bytes, size_t size, const StreamState& stream, CUresult& status);
  void take_back_scratch(Pool& pool);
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

}  // namespace c10::cuda::inline sconce::detail
