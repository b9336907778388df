#include <ATen/cuda/jit/KernelCache.h>

#include <ATen/cuda/jit/Counters.h>
#include <ATen/cuda/jit/DiskHeaders.h>
#include <ATen/cuda/jit/OnceCache.h>
#include <c10/util/internal/BoundedCache.h>
#include <c10/util/internal/PerThread.h>

namespace at::inline sconce::cuda::jit {
namespace {

using detail::KernelKey;

struct KernelKeyHash {
  size_t operator()(const KernelKey& key) const {
    uint64_t hash = reinterpret_cast<uintptr_t>(key.family) + key.device;
    for (const uint64_t word : key.words) hash = hash * 0x9e3779b97f4a7c15 ^ word;
    return hash;
  }
};

/// The kernels that one thread used lately. It shares their ownership, so that no other thread's
/// eviction can unload a kernel between its lookup and its launch.
using RecentKernels =
    c10::detail::BoundedCache<KernelKey, std::shared_ptr<const Kernel>, 512, KernelKeyHash>;
using SharedKernels = OnceCache<Kernel, kMaxCachedKernels>;

RecentKernels& recent_kernels() { return c10::detail::PerThread<RecentKernels>::get(); }

SharedKernels& shared_kernels() {
  // Leaked, so that nothing is unloaded while the driver shuts down.
  static auto* const cache = new SharedKernels;
  ++counters::shared_lookups;
  return *cache;
}

}  // namespace

const Kernel* detail::find_recent(const KernelKey& key) {
  ++counters::thread_lookups;
  const auto* kernel = recent_kernels().find(key);
  return kernel != nullptr ? kernel->get() : nullptr;
}

const Kernel& detail::find_shared(const KernelKey& key, KernelSource (*make_source)(const void*),
                                  const void* argument) {
  const std::string bytes(reinterpret_cast<const char*>(&key), sizeof(key));
  auto kernel = shared_kernels().get("variant " + bytes, [&] {
    return Kernel::build(static_cast<DeviceIndex>(key.device), make_source(argument));
  });
  recent_kernels().add(key, std::move(kernel));
  return *recent_kernels().newest();
}

std::shared_ptr<const Kernel> load_kernel(DeviceIndex device, const KernelSource& source) {
  ++counters::thread_lookups;
  const std::string key = c10::str("source ", int{device}, ' ', fingerprint(source), '\n',
                                   find_disk_headers(source).version);
  return shared_kernels().get(key, [&] { return Kernel::build(device, source); });
}

}  // namespace at::inline sconce::cuda::jit
