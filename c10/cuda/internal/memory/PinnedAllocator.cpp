#include <c10/cuda/PinnedAllocator.h>

#include <c10/cuda/CUDAEvent.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/internal/check/Upcalls.h>
#include <c10/cuda/internal/memory/DeviceCache.h>
#include <c10/util/ceil_div.h>

#include <algorithm>
#include <bit>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace c10::cuda::inline sconce::PinnedAllocator {
namespace {

// Past this much idle memory, a request that the cache cannot serve empties it first.
constexpr size_t kMostCachedBytes = size_t{2} << 30;

struct HostBlock {
  char* address = nullptr;
  size_t size = 0;
  int holders = 0;  // its owner, and graphs that copy it
  std::unordered_map<CUDAStream, CUDAEvent> last_uses;

  bool is_idle() const {
    return std::ranges::all_of(last_uses, [](const auto& use) { return use.second.is_complete(); });
  }
};

struct Cache {
  std::mutex mutex;
  std::map<const char*, HostBlock, std::greater<>> by_address;
  std::multimap<size_t, HostBlock*> free_by_size;  // the longest free come first
  size_t free_bytes = 0;

  HostBlock* containing(const char* pointer) {
    const auto entry = by_address.lower_bound(pointer);
    const bool found = entry != by_address.end() && pointer < entry->first + entry->second.size;
    return found ? &entry->second : nullptr;
  }

  // Copies end roughly in the order of their frees, so only the oldest block is worth asking.
  HostBlock* reuse(size_t size) {
    const auto oldest = free_by_size.lower_bound(size);
    if (oldest == free_by_size.end() || oldest->first != size || !oldest->second->is_idle()) {
      return nullptr;
    }
    HostBlock* block = oldest->second;
    free_by_size.erase(oldest);
    free_bytes -= size;
    return block;
  }

  void release_idle() {
    // Freeing in relaxed mode leaves other threads' captures unharmed.
    if (getCurrentCUDAStream().is_capturing()) return;
    std::erase_if(free_by_size, [this](const auto& entry) {
      char* const address = entry.second->address;
      if (!entry.second->is_idle()) return false;
      C10_CUDA_CHECK_WARN(driver().cuMemFreeHost(address));
      free_bytes -= entry.first;
      by_address.erase(address);
      return true;
    });
  }

  HostBlock* create(size_t size) {
    constexpr unsigned kFlags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
    if (free_bytes > kMostCachedBytes) release_idle();
    void* address = nullptr;
    if (driver().cuMemHostAlloc(&address, size, kFlags) != CUDA_SUCCESS) {
      release_idle();
      C10_CUDA_DRIVER_CHECK(driver().cuMemHostAlloc(&address, size, kFlags), "asked for ",
                            detail::format_bytes(size), " of pinned host memory");
    }
    HostBlock& block = by_address[static_cast<char*>(address)];
    block.address = static_cast<char*>(address);
    block.size = size;
    return &block;
  }
};

Cache& cache() {
  static auto& instance = *new Cache;
  return instance;
}

// Eight sizes to each power of two, so that at most an eighth is wasted.
size_t rounded_size(size_t bytes) {
  bytes = std::clamp<size_t>(bytes, 512, size_t{1} << 62);
  const size_t step = std::max<size_t>(std::bit_floor(bytes) / 8, 512);
  return round_up(bytes, step);
}

void drop_hold(void* context) {
  if (detail::driver_is_gone()) return;
  auto* block = static_cast<HostBlock*>(context);
  const std::lock_guard lock(cache().mutex);
  if (--block->holders > 0) return;
  cache().free_by_size.emplace(block->size, block);
  cache().free_bytes += block->size;
}

struct HostAllocator final : Allocator {
  DataPtr allocate(size_t bytes) override {
    const CUDAGuard guard(current_device());
    if (bytes == 0) return {nullptr, kCPU};
    const detail::RelaxedCaptureMode relaxed;
    const size_t size = rounded_size(bytes);
    const std::lock_guard lock(cache().mutex);
    HostBlock* block = cache().reuse(size);
    if (block == nullptr) block = cache().create(size);
    block->holders = 1;
    return {block->address, block, drop_hold, kCPU};
  }
};

}  // namespace

Allocator* get() {
  static auto* allocator = new HostAllocator;
  return allocator;
}

bool record_use(const void* pointer, CUDAStream stream) {
  const bool is_captured = stream.is_capturing();
  std::unique_lock lock(cache().mutex);
  HostBlock* block = cache().containing(static_cast<const char*>(pointer));
  if (block == nullptr) return false;
  if (!is_captured) {
    block->last_uses[stream].record(stream);
    return true;
  }
  ++block->holders;
  lock.unlock();
  const std::shared_ptr<void> hold(block, drop_hold);
  const CUDAStreamGuard guard(stream);
  keep_alive_in_graph(hold);
  return true;
}

bool is_pinned(const void* pointer) {
  if (pointer == nullptr || !DriverAPI::library.is_running() || device_count() == 0) return false;
  {
    const std::lock_guard lock(cache().mutex);
    if (cache().containing(static_cast<const char*>(pointer)) != nullptr) return true;
  }
  // The plural call reports unknown memory by a zero, without failing or writing to the log.
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned type = 0;
  void* answer = &type;
  C10_CUDA_DRIVER_CHECK(
      driver().cuPointerGetAttributes(1, &attribute, &answer, device_address(pointer)));
  return type == CU_MEMORYTYPE_HOST;
}

void emptyCache() {
  if (detail::driver_is_gone()) return;
  const CUDAGuard guard(current_device());
  const detail::RelaxedCaptureMode relaxed;
  const std::lock_guard lock(cache().mutex);
  cache().release_idle();
}

}  // namespace c10::cuda::inline sconce::PinnedAllocator
