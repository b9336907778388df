#include <ATen/cuda/jit/KernelCache.h>

#include <ATen/cuda/jit/Counters.h>
#include <ATen/cuda/jit/DiskHeaders.h>
#include <ATen/cuda/jit/OnceCache.h>
#include <c10/util/internal/PerThread.h>

#include <algorithm>

namespace at::inline sconce::cuda::jit {
namespace {

using detail::KernelKey;

/// The kernels that one thread used lately. It shares their ownership, so that no other thread's
/// eviction can unload a kernel between its lookup and its launch.
class RecentKernels {
 public:
  const Kernel* find(const KernelKey& key) {
    for (const Slot& slot : set_of(key)) {
      if (slot.key == key) {
        return slot.kernel.get();
      }
    }
    return nullptr;
  }

  const Kernel& add(const KernelKey& key, std::shared_ptr<const Kernel> kernel) {
    Set& set = set_of(key);
    std::shift_right(set.begin(), set.end(), 1);
    set.front() = {key, std::move(kernel)};
    return *set.front().kernel;
  }

 private:
  struct Slot {
    KernelKey key{};
    std::shared_ptr<const Kernel> kernel;
  };
  using Set = std::array<Slot, 8>;
  static constexpr int kSetBits = 6;

  Set& set_of(const KernelKey& key) {
    uint64_t hash = reinterpret_cast<uintptr_t>(key.family) + key.device;
    for (const uint64_t word : key.words) {
      hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    }
    return sets_[hash >> (64 - kSetBits)];
  }

  std::array<Set, 1 << kSetBits> sets_;
};

RecentKernels& recent_kernels() { return c10::detail::PerThread<RecentKernels>::get(); }

OnceCache<Kernel>& shared_kernels() {
  // Leaked, so that nothing is unloaded while the driver shuts down.
  static auto* const cache = new OnceCache<Kernel>(kMaxCachedKernels);
  ++counters::shared_lookups;
  return *cache;
}

}  // namespace

const Kernel* detail::find_recent(const KernelKey& key) {
  ++counters::thread_lookups;
  return recent_kernels().find(key);
}

const Kernel& detail::find_shared(const KernelKey& key, KernelSource (*make_source)(const void*),
                                  const void* argument) {
  const std::string bytes(reinterpret_cast<const char*>(&key), sizeof(key));
  auto kernel = shared_kernels().get("variant " + bytes, [&] {
    return Kernel::build(static_cast<DeviceIndex>(key.device), make_source(argument));
  });
  return recent_kernels().add(key, std::move(kernel));
}

std::shared_ptr<const Kernel> load_kernel(DeviceIndex device, const KernelSource& source) {
  ++counters::thread_lookups;
  const std::string key = c10::str("source ", int{device}, ' ', fingerprint(source), '\n',
                                   find_disk_headers(source).version);
  return shared_kernels().get(key, [&] { return Kernel::build(device, source); });
}

}  // namespace at::inline sconce::cuda::jit
