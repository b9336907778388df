#include <c10/cuda/CUDACachingAllocator.h>

#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/detail/CUDAFailureHooks.h>
#include <c10/cuda/internal/device/Streams.h>
#include <c10/cuda/internal/memory/DeviceCache.h>
#include <c10/cuda/internal/memory/StreamCache.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>

namespace c10::cuda::inline sconce {
namespace CUDACachingAllocator {
namespace {

using detail::Block;
using detail::device_tallies;
using detail::DeviceCache;
using detail::kBlockAlignment;

// No device has this much. Clamping to it keeps the rounding from overflowing.
constexpr size_t kImpossibleSize = size_t{1} << 62;

void free_block(void* context) {
  if (C10_UNLIKELY(detail::driver_is_gone())) return;
  auto* block = static_cast<Block*>(context);
  if (C10_LIKELY(block->other_streams.empty() && !block->is_uncached)) {
    block->arena->free(block);
  } else {
    DeviceCache::of(block->arena->stream().device).free(block);
  }
}

C10_ALWAYS_INLINE DataPtr allocate_on(const detail::StreamState& stream, size_t bytes) {
  const Device device(kCUDA, stream.device);
  if (bytes == 0) return {nullptr, device};
  const size_t size = (std::min(bytes, kImpossibleSize) + kBlockAlignment - 1) & -kBlockAlignment;
  const detail::DeviceTally& tally = device_tallies[stream.device];
  detail::Arena* arena = stream.arena.load(std::memory_order_acquire);
  Block* block = nullptr;
  if (C10_LIKELY(arena != nullptr && !tally.diverted.load(std::memory_order_relaxed))) {
    block = arena->take(size);
  }
  if (C10_UNLIKELY(block == nullptr)) {
    block = DeviceCache::of(stream.device).allocate(bytes, size, stream);
  }
  return {block->address, block, free_block, device};
}

struct CachingAllocator final : Allocator {
  DataPtr allocate(size_t bytes) override { return allocate_on(detail::current_stream(), bytes); }
  void copy_data(void* destination, const void* source, size_t bytes) const override {
    detail::check_work_on(getCurrentCUDAStream());
    C10_CUDA_DRIVER_CHECK(driver().cuMemcpyAsync(
        device_address(destination), device_address(source), bytes, getCurrentCUDAStream()));
  }
};

// Never destroyed, since tensors may be made while the process exits.
constinit union Immortal {
  constexpr Immortal() : allocator() {}
  ~Immortal() {}  // NOLINT(modernize-use-equals-default): the default would be deleted
  CachingAllocator allocator;
} immortal;

// Only a raw pointer needs a map back to its block.
struct RawBlocks {
  std::mutex mutex;
  std::unordered_map<void*, DataPtr> by_address;
};

RawBlocks& raw_blocks() {
  static auto& blocks = *new RawBlocks;
  return blocks;
}

DeviceCache& cache_of(DeviceIndex device) {
  return DeviceCache::of(detail::resolve_device(device));
}

}  // namespace

Allocator* get() { return &immortal.allocator; }

void* raw_alloc_with_stream(size_t bytes, cudaStream_t stream) {
  DataPtr memory = allocate_on(getStreamFromExternal(stream, -1).state(), bytes);
  void* const address = memory.get();
  if (address == nullptr) return nullptr;
  const std::lock_guard lock(raw_blocks().mutex);
  raw_blocks().by_address.emplace(address, std::move(memory));
  return address;
}

void* raw_alloc(size_t bytes) { return raw_alloc_with_stream(bytes, getCurrentCUDAStream()); }

void raw_delete(void* pointer) {
  if (pointer == nullptr) return;
  const std::lock_guard lock(raw_blocks().mutex);
  TORCH_CHECK(raw_blocks().by_address.erase(pointer) == 1, pointer,
              " did not come from raw_alloc, or was deleted already");
}

void recordStream(const DataPtr& memory, CUDAStream stream) {
  if (memory.get_deleter() != free_block || memory.get_context() == nullptr) return;
  auto* block = static_cast<Block*>(memory.get_context());
  block->arena->note_use(block, stream.state());
}

void emptyCache() {
  for (int device = 0; device < detail::known_device_count.load(); ++device) {
    DeviceCache::of(static_cast<DeviceIndex>(device)).empty();
  }
}

void enable(bool caching) {
  for (DeviceIndex device = 0; device < C10_COMPILE_TIME_MAX_GPUS; ++device) {
    DeviceCache::of(device).set_caching(caching);
  }
}

bool isEnabled() { return DeviceCache::of(0).is_caching(); }

void setMemoryFraction(double fraction, DeviceIndex device) {
  TORCH_CHECK_VALUE(fraction >= 0 && fraction <= 1, "a memory fraction lies between 0 and 1, not ",
                    fraction);
  const auto total = static_cast<double>(device_properties(device).totalGlobalMem);
  cache_of(device).set_limit(static_cast<size_t>(fraction * total));
}

DeviceStats getDeviceStats(DeviceIndex device) { return cache_of(device).stats(); }

void resetPeakStats(DeviceIndex device) { cache_of(device).reset_peak(); }

void beginAllocateToPool(DeviceIndex device, MempoolId_t pool,
                         std::function<bool(cudaStream_t)> filter) {
  cache_of(device).begin_pool(pool, std::move(filter));
}

void endAllocateToPool(DeviceIndex device, MempoolId_t pool) { cache_of(device).end_pool(pool); }

void releasePool(DeviceIndex device, MempoolId_t pool) {
  if (!detail::driver_is_gone()) cache_of(device).release_pool(pool);
}

}  // namespace CUDACachingAllocator

std::shared_ptr<detail::ScratchPool> detail::ScratchPool::of(const CUDAStream& stream) {
  return DeviceCache::of(stream.device_index()).scratch_pool(stream.state());
}

void detail::release_memory_cached_for(CUDAStream stream) noexcept {
  try {
    DeviceCache::of(stream.device_index()).empty(stream.state());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The memory merely stays cached. Whatever is wrong meets the next call that can throw.
  }
}

namespace {
SCONCE_THREAD_LOCAL detail::PassingMemory* passing_memory = nullptr;
}

detail::PassingMemory::PassingMemory(size_t large_bytes)
    : stream_(getCurrentCUDAStream()),
      large_bytes_(large_bytes),
      outer_(std::exchange(passing_memory, this)) {}

detail::PassingMemory::~PassingMemory() {
  passing_memory = outer_;
  if (has_grown_) release_memory_cached_for(stream_);
}

bool detail::PassingMemory::note_growth(size_t bytes) noexcept {
  if (passing_memory == nullptr || bytes < passing_memory->large_bytes_) return false;
  passing_memory->has_grown_ = true;
  return true;
}

void detail::release_cached_memory() noexcept {
  try {
    CUDACachingAllocator::emptyCache();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The caller is about to report a failure of its own, which names a lost context too.
  }
}

}  // namespace c10::cuda::inline sconce
