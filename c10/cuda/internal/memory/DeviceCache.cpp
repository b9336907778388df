#include <c10/cuda/internal/memory/DeviceCache.h>

#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/internal/check/Upcalls.h>
#include <c10/cuda/internal/device/Streams.h>
#include <c10/cuda/internal/memory/StreamCache.h>
#include <c10/util/ScopeGuard.h>
#include <c10/util/ceil_div.h>
#include <c10/util/internal/Settings.h>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace c10::cuda::inline sconce::detail {

constinit PerDevice<DeviceTally> device_tallies{};

namespace {

constexpr size_t kMiB = size_t{1} << 20;
constexpr MempoolId_t kOrdinaryPool{0, 0};

// The driver maps memory in pages of 2 MiB. Blocks of a few MiB share a segment, so that they can
// merge when shapes change.
size_t segment_size_for(size_t size) {
  if (size <= kLargestSmallBlock) return 2 * kMiB;
  if (size < 10 * kMiB) return 20 * kMiB;
  return round_up(size, 2 * kMiB);
}

// Ever larger requests leave a trail of segments that are too small. Releasing them waits for the
// device, so it is done only when they far outweigh what the stream has ever needed.
bool is_bloated(const Arena::Usage& usage) {
  return usage.reserved_bytes > 2 * usage.peak_used_bytes + 1024 * kMiB;
}

void change(CachingAllocator::StatArray& stats, int64_t amount) {
  CachingAllocator::Stat& stat = stats[0];
  stat.current += amount;
  stat.peak = std::max(stat.peak, stat.current);
  (amount > 0 ? stat.allocated : stat.freed) += std::abs(amount);
}

auto set_during_scope(bool& flag) {
  return make_scope_exit([&flag, old = std::exchange(flag, true)] { flag = old; });
}

}  // namespace

DeviceCache::DeviceCache(DeviceIndex device)
    : device_(device), caching_(!c10::detail::settings().no_memory_caching) {
  pools_[kOrdinaryPool].references = 1;
  update_diverted();
}

DeviceCache& DeviceCache::of(DeviceIndex device) {
  static const auto caches = [] {
    PerDevice<DeviceCache*> made{};
    for (size_t i = 0; i < made.size(); ++i) made[i] = new DeviceCache(static_cast<DeviceIndex>(i));
    return made;
  }();
  return *caches[device];
}

void DeviceCache::update_diverted() {
  device_tallies[device_].diverted = !caching_ || !captures_.empty();
}

// Freeing in relaxed mode leaves other threads' captures unharmed.
bool DeviceCache::caller_is_capturing() const {
  return CUDAStream(current_stream(device_)).is_capturing();
}

// Mere tidying is put off while any thread captures.
bool DeviceCache::is_capturing() const { return !captures_.empty() || caller_is_capturing(); }

DeviceCache::Pool& DeviceCache::pool_for(const StreamState& stream) {
  const auto capture = std::find_if(captures_.rbegin(), captures_.rend(),
                                    [&](const Capture& c) { return c.filter(stream.handle); });
  return pools_[capture == captures_.rend() ? kOrdinaryPool : capture->pool];
}

Arena& DeviceCache::arena_in(Pool& pool, const StreamState& stream) {
  const StreamState& owner = pool.home != nullptr ? *pool.home : stream;
  Arena& arena = pool.arenas.try_emplace(&owner, owner, device_tallies[device_]).first->second;
  if (&pool == &pools_[kOrdinaryPool]) stream.arena.store(&arena, std::memory_order_release);
  return arena;
}

Block* DeviceCache::allocate(size_t bytes, size_t size, const StreamState& stream) {
  const CUDAGuard guard(device_);
  const RelaxedCaptureMode relaxed;
  CUresult status = CUDA_SUCCESS;
  bool keeps_cache = false;
  {
    const std::lock_guard lock(mutex_);
    const auto busy = set_during_scope(busy_);
    if (Block* block = try_allocate(bytes, size, stream, status)) return block;
    keeps_cache = status == CUDA_ERROR_OUT_OF_MEMORY && caller_is_capturing();
    if (status == CUDA_ERROR_OUT_OF_MEMORY && !keeps_cache) {
      ++stats_.num_alloc_retries;
      release_everything();
      if (Block* block = try_allocate(bytes, size, stream, status)) return block;
    }
    if (status == CUDA_ERROR_OUT_OF_MEMORY) ++stats_.num_ooms;
  }
  fail(status, {"cuMemAlloc", __FILE__, __func__, __LINE__}, [&] {
    return fmt::format(
        "asked for {}{}", format_bytes(bytes),
        keeps_cache ? "; call emptyCache() before a capture, which cannot empty the cache" : "");
  });
}

Block* DeviceCache::try_allocate(size_t bytes, size_t size, const StreamState& stream,
                                 CUresult& status) {
  Pool& pool = pool_for(stream);
  Arena& arena = arena_in(pool, stream);
  if (!caching_ && captures_.empty()) return grow(bytes, size, arena, status);
  if (Block* block = arena.take(size)) return block;
  if (pool.home != nullptr) {
    // A much larger segment is better left for what it was made for.
    Arena& lender = arena_in(pools_[kOrdinaryPool], *pool.home);
    if (const auto segment = lender.shed_segment_for(size, 4 * segment_size_for(size)))
      return arena.take_from(*segment, size);
  }
  if (!is_capturing()) {
    reclaim_waiting(/*wait=*/false);
    if (Block* block = arena.take(size)) return block;
    release_dead_pools();
    if (is_bloated(arena.usage()) || PassingMemory::note_growth(size)) release_free_segments(arena);
  }
  return grow(bytes, size, arena, status);
}

Block* DeviceCache::grow(size_t bytes, size_t size, Arena& arena, CUresult& status) {
  const bool exact = !caching_ && captures_.empty();
  const size_t segment_size = exact ? size : segment_size_for(size);
  // Kernels may read the whole aligned 16 bytes around an element.
  const size_t exact_size = round_up(bytes, size_t{16});
  CUdeviceptr address = 0;
  status = stats_.reserved_bytes[0].current + segment_size > limit_
               ? CUDA_ERROR_OUT_OF_MEMORY
               : driver().cuMemAlloc(&address, exact ? exact_size : segment_size);
  if (status != CUDA_SUCCESS) return nullptr;
  const auto undo = make_scope_fail([&] { C10_CUDA_CHECK_WARN(driver().cuMemFree(address)); });
  char* const start = reinterpret_cast<char*>(address);  // NOLINT(performance-no-int-to-ptr)
  Block* block = nullptr;
  if (exact) {
    block = new Block{.address = start, .size = size, .arena = &arena, .is_uncached = true};
    device_tallies[device_].add(size);
    stats_.allocation[0].allocated += 1;
    stats_.allocated_bytes[0].allocated += static_cast<int64_t>(size);
  } else {
    block = arena.take_from({start, segment_size}, size);
  }
  change(stats_.segment, 1);
  change(stats_.reserved_bytes, static_cast<int64_t>(segment_size));
  return block;
}

void DeviceCache::free(Block* block) noexcept {
  device_tallies[device_].remove(block->size);
  try {
    const std::lock_guard lock(mutex_);
    const auto busy = set_during_scope(busy_);
    Waiting& waiting = waiting_.emplace_back(Waiting{block, {}});
    if (!captures_.empty()) return;
    const CUDAGuard guard(device_);
    const RelaxedCaptureMode relaxed;
    mark_uses(waiting);
    if (block->is_uncached && !is_capturing()) reclaim_waiting(/*wait=*/false);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The block is merely kept from reuse. Whatever is wrong meets the next call that can throw.
  }
}

// An event recorded during a capture would belong to the graph, so such a stream is left for later.
void DeviceCache::mark_uses(Waiting& waiting) {
  std::vector<const StreamState*>& streams = waiting.block->other_streams;
  while (!streams.empty() && !CUDAStream(*streams.back()).is_capturing()) {
    CUDAEvent event;
    event.record(CUDAStream(*streams.back()));
    // It may have begun just now. It cannot have ended too, since that takes the lock.
    if (!captures_.empty() && CUDAStream(*streams.back()).is_capturing()) return;
    waiting.events.push_back(std::move(event));
    streams.pop_back();
  }
}

void DeviceCache::reclaim_waiting(bool wait) {
  for (auto waiting = waiting_.begin(); waiting != waiting_.end();) {
    mark_uses(*waiting);
    const auto is_done = [wait](const CUDAEvent& event) {
      if (wait && event.isCreated()) C10_CUDA_DRIVER_CHECK(driver().cuEventSynchronize(event));
      return event.is_complete();
    };
    if (waiting->block->other_streams.empty() && std::ranges::all_of(waiting->events, is_done)) {
      recycle(waiting->block);
      waiting = waiting_.erase(waiting);
    } else {
      ++waiting;
    }
  }
}

void DeviceCache::recycle(Block* block) {
  if (block->is_uncached) {
    release({block->address, block->size});
    delete block;
  } else {
    block->arena->give_back(block);
  }
}

void DeviceCache::release(Segment segment) {
  C10_CUDA_CHECK_WARN(driver().cuMemFree(device_address(segment.address)));
  change(stats_.segment, -1);
  change(stats_.reserved_bytes, -static_cast<int64_t>(segment.size));
}

void DeviceCache::release_free_segments(Arena& arena) {
  for (const Segment& segment : arena.shed_free_segments()) release(segment);
}

// Its graphs ran on the stream that gets the memory, so nothing need wait.
void DeviceCache::take_back_scratch(Pool& pool) {
  if (pool.home == nullptr) return;
  const std::weak_ptr<ScratchPool> held = std::exchange(pool.scratch, nullptr);
  pool.scratch = held.lock();
  if (pool.scratch != nullptr) return;
  Arena& lender = arena_in(pools_[kOrdinaryPool], *pool.home);
  for (const Segment& segment : arena_in(pool, *pool.home).shed_free_segments())
    lender.add_free(segment);
}

void DeviceCache::release_dead_pools() {
  for (auto& [id, pool] : pools_) {
    if (pool.references > 0) continue;
    take_back_scratch(pool);
    if (pool.scratch != nullptr) continue;
    for (auto entry = pool.arenas.begin(); entry != pool.arenas.end();) {
      release_free_segments(entry->second);
      const Arena::Usage usage = entry->second.usage();
      if (usage.reserved_bytes > 0) {
        ++entry;
        continue;
      }
      stats_.allocation[0].allocated += usage.blocks_taken;
      stats_.allocated_bytes[0].allocated += usage.bytes_taken;
      entry = pool.arenas.erase(entry);
    }
  }
  std::erase_if(pools_, [](const auto& entry) {
    return entry.second.references == 0 && entry.second.scratch == nullptr &&
           entry.second.arenas.empty();
  });
}

void DeviceCache::release_everything() {
  reclaim_waiting(/*wait=*/true);
  for (auto& [id, pool] : pools_) take_back_scratch(pool);
  for (auto& [stream, arena] : pools_[kOrdinaryPool].arenas) release_free_segments(arena);
  release_dead_pools();
}

void DeviceCache::empty() {
  const std::lock_guard lock(mutex_);
  if (busy_ || stats_.segment[0].current == 0) return;
  const auto busy = set_during_scope(busy_);
  const CUDAGuard guard(device_);
  const RelaxedCaptureMode relaxed;
  if (!caller_is_capturing()) release_everything();
}

void DeviceCache::empty(const StreamState& stream) {
  const std::lock_guard lock(mutex_);
  Arena* const arena = stream.arena.load(std::memory_order_acquire);
  if (busy_ || arena == nullptr) return;
  const auto busy = set_during_scope(busy_);
  const CUDAGuard guard(device_);
  const RelaxedCaptureMode relaxed;
  release_free_segments(*arena);
}

void DeviceCache::begin_pool(MempoolId_t id, std::function<bool(cudaStream_t)> filter) {
  TORCH_CHECK(id != kOrdinaryPool, "{0, 0} does not name a private pool");
  const std::lock_guard lock(mutex_);
  TORCH_CHECK(std::ranges::find(captures_, id, &Capture::pool) == captures_.end(),
              "another capture is already allocating from this pool");
  if (!busy_ && pools_[id].home == nullptr && !caller_is_capturing()) {
    // A capture cannot do this, and a program may do nothing but capture and replay.
    const auto busy = set_during_scope(busy_);
    const CUDAGuard guard(device_);
    const RelaxedCaptureMode relaxed;
    release_dead_pools();
  }
  Pool& pool = pools_[id];
  captures_.push_back({id, std::move(filter)});
  ++pool.references;
  update_diverted();
}

void DeviceCache::end_pool(MempoolId_t id) {
  const std::lock_guard lock(mutex_);
  const size_t ended = std::erase_if(captures_, [&](const Capture& c) { return c.pool == id; });
  TORCH_CHECK(ended == 1, "no capture is allocating from this pool");
  update_diverted();
}

void DeviceCache::release_pool(MempoolId_t id) {
  const std::lock_guard lock(mutex_);
  const auto pool = pools_.find(id);
  TORCH_CHECK(id != kOrdinaryPool && pool != pools_.end() && pool->second.references > 0,
              "this pool has no reference to release");
  if (--pool->second.references == 0) take_back_scratch(pool->second);
}

std::shared_ptr<ScratchPool> DeviceCache::scratch_pool(const StreamState& stream) {
  const std::lock_guard lock(mutex_);
  const MempoolId_t id{stream.id, ~CaptureId_t{0}};
  Pool& pool = pools_[id];
  pool.home = &stream;
  if (is_bloated(arena_in(pool, stream).usage())) take_back_scratch(pool);
  if (pool.scratch == nullptr) pool.scratch = std::make_shared<ScratchPool>(id);
  return pool.scratch;
}

void DeviceCache::set_caching(bool caching) {
  const std::lock_guard lock(mutex_);
  caching_ = caching;
  update_diverted();
}

bool DeviceCache::is_caching() {
  const std::lock_guard lock(mutex_);
  return caching_;
}

void DeviceCache::set_limit(size_t bytes) {
  const std::lock_guard lock(mutex_);
  limit_ = bytes;
}

CUDACachingAllocator::DeviceStats DeviceCache::stats() {
  const std::lock_guard lock(mutex_);
  CUDACachingAllocator::DeviceStats stats = stats_;
  CachingAllocator::Stat& blocks = stats.allocation[0];
  CachingAllocator::Stat& bytes = stats.allocated_bytes[0];
  for (auto& [id, pool] : pools_) {
    for (auto& [stream, arena] : pool.arenas) {
      const Arena::Usage usage = arena.usage();
      blocks.allocated += usage.blocks_taken;
      bytes.allocated += usage.bytes_taken;
    }
  }
  const DeviceTally::Amount current = device_tallies[device_].current();
  const DeviceTally::Amount peak = device_tallies[device_].peak();
  blocks = {current.blocks, peak.blocks, blocks.allocated, blocks.allocated - current.blocks};
  bytes = {current.bytes, peak.bytes, bytes.allocated, bytes.allocated - current.bytes};
  stats.num_device_alloc = stats.segment[0].allocated;
  stats.num_device_free = stats.segment[0].freed;
  return stats;
}

void DeviceCache::reset_peak() {
  const std::lock_guard lock(mutex_);
  stats();  // settles every arena
  device_tallies[device_].reset_peak();
  stats_.segment[0].peak = stats_.segment[0].current;
  stats_.reserved_bytes[0].peak = stats_.reserved_bytes[0].current;
}

std::string format_bytes(size_t bytes) {
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024; value /= 1024) ++unit;
  return fmt::format("{:.2f} {}", value, kUnits[unit]);
}

std::string describe_memory(DeviceIndex device) {
  const CUDACachingAllocator::DeviceStats stats = DeviceCache::of(device).stats();
  const auto used = static_cast<size_t>(stats.allocated_bytes[0].current);
  const auto reserved = static_cast<size_t>(stats.reserved_bytes[0].current);
  std::string text = fmt::format("{} used by tensors, {} cached", format_bytes(used),
                                 format_bytes(reserved - std::min(used, reserved)));
  size_t free = 0;
  size_t total = 0;
  const RelaxedCaptureMode relaxed;
  if (driver().cuMemGetInfo(&free, &total) != CUDA_SUCCESS) return text;
  return fmt::format("{} free of {}; {}", format_bytes(free), format_bytes(total), text);
}

}  // namespace c10::cuda::inline sconce::detail
