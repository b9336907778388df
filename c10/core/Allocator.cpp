#include <c10/core/Allocator.h>

#include <c10/core/detail/DeviceBackend.h>
#include <c10/core/internal/Rehearsal.h>

#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace c10::inline sconce {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;

struct CPUAllocator final : Allocator {
  DataPtr allocate(size_t bytes) override {
    if (bytes == 0) return {nullptr, kCPU};
    // Aligning by hand keeps small blocks on malloc's per-thread cache, which memalign bypasses.
    const size_t alignment = bytes >= 4 * kHugePage ? kHugePage : kCacheLine;
    size_t space = bytes + alignment - 1;
    void* block = space >= bytes ? std::malloc(space) : nullptr;
    TORCH_CHECK_WITH(OutOfMemoryError, block != nullptr, "out of host memory: tried to allocate ",
                     bytes, " bytes");
    void* data = block;
    std::align(alignment, bytes, data, space);
    // Faulting in fresh small pages takes longer than most ops that fill them.
    if (alignment == kHugePage) madvise(data, bytes, MADV_HUGEPAGE);
    return {data, block, std::free, kCPU};
  }
};

/// Zero unless this thread is rehearsing.
SCONCE_THREAD_LOCAL uintptr_t next_pretended_address = 0;

struct MetaAllocator final : Allocator {
  DataPtr allocate(size_t bytes) override {
    if (next_pretended_address == 0 || bytes == 0) return {nullptr, kMeta};
    const uintptr_t address = next_pretended_address;
    next_pretended_address += (bytes / kHugePage + 1) * kHugePage;
    return {reinterpret_cast<void*>(address), kMeta};  // NOLINT(performance-no-int-to-ptr)
  }
};

struct Registration {
  std::atomic<Allocator*> allocator;
  uint8_t priority;
};
Registration registrations[static_cast<size_t>(kPrivateUse1) + 1];

Allocator* default_allocator(DeviceType type) {
  if (type == kCUDA) return detail::cuda_backend().allocator();
  TORCH_CHECK(type == kCPU || type == kMeta, "device ", type,
              " has no allocator: register one with c10::SetAllocator");
  // Never destroyed: tensors may be made in static destructors.
  static Allocator* const cpu = new CPUAllocator;
  static Allocator* const meta = new MetaAllocator;
  return type == kCPU ? cpu : meta;
}

}  // namespace

void Allocator::copy_data(void* destination, const void* source, size_t bytes) const {
  std::memcpy(destination, source, bytes);
}

void SetAllocator(DeviceType type, Allocator* allocator, uint8_t priority) {
  Registration& registration = registrations[static_cast<size_t>(type)];
  if (priority < registration.priority) return;
  registration.priority = priority;
  registration.allocator.store(allocator, std::memory_order_release);
}

Allocator* GetAllocator(DeviceType type) {
  Allocator* chosen =
      registrations[static_cast<size_t>(type)].allocator.load(std::memory_order_acquire);
  return chosen != nullptr ? chosen : default_allocator(type);
}

}  // namespace c10::inline sconce

namespace c10::detail::inline sconce {

void begin_rehearsal() noexcept { next_pretended_address = uintptr_t{1} << 62; }

bool is_rehearsing() noexcept { return next_pretended_address != 0; }

}  // namespace c10::detail::inline sconce
