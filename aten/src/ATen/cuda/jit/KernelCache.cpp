#include <ATen/cuda/jit/KernelCache.h>

#include <ATen/Context.h>
#include <ATen/cuda/JitCache.h>
#include <ATen/cuda/jit/Background.h>
#include <ATen/cuda/jit/BlobStore.h>
#include <ATen/cuda/jit/Counters.h>
#include <ATen/cuda/jit/DiskHeaders.h>
#include <ATen/cuda/jit/OnceCache.h>
#include <c10/core/internal/Rehearsal.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/util/internal/BoundedCache.h>
#include <c10/util/internal/PerThread.h>

namespace at::cuda::inline sconce::jit {
namespace {

using background::Progress;
using background::Urgency;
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

SCONCE_THREAD_LOCAL Patience current_patience = Patience::Wait;

bool wants_specialised() { return kernel_choice() != KernelChoice::General; }

/// A kernel as the whole process knows it.
class SharedKernel {
 public:
  explicit SharedKernel(const Wanted& wanted)
      : device_(static_cast<DeviceIndex>(wanted.key.device)),
        key_("variant " +
             std::string(reinterpret_cast<const char*>(&wanted.key), sizeof(KernelKey))),
        source_(std::cref(wanted.source)) {}

  SharedKernel(DeviceIndex device, const KernelSource& source)
      : device_(device),
        key_(c10::str("source ", int{device}, ' ', fingerprint(source), '\n',
                      find_disk_headers(source).version)),
        source_([&source] { return source; }) {}

  /// Whether get() would not wait for NVRTC. If nobody is compiling it, `start` sets that going.
  bool is_ready(std::optional<Urgency> start) const {
    if (const std::optional<bool> made = shared_kernels().is_made(key_)) return *made;
    if (const Progress progress = background::progress(key_); progress != Progress::Unknown)
      return progress == Progress::Ended;
    KernelSource source = source_();
    if (auto compiled = find_compiled(source, architecture(), BlobStore::global())) {
      background::keep(key_, *std::move(compiled));
      return true;
    }
    if (start) background::start(key_, std::move(source), architecture(), *start);
    return false;
  }

  std::shared_ptr<const Kernel> get() const {
    if (!may_get()) throw c10::detail::StillCompiling();
    return shared_kernels().get(key_, [&] {
      const KernelSource source = source_();
      return Kernel::load(device_, source, compiled(source));
    });
  }

 private:
  bool may_get() const {
    const bool is_rehearsal = c10::detail::is_rehearsing();
    switch (current_patience) {
      case Patience::Wait:
        if (is_rehearsal) is_ready(Urgency::First);
        return !is_rehearsal;
      case Patience::StartCompiling:
        return wants_specialised() && is_ready(Urgency::Later) && !is_rehearsal;
      case Patience::None:
        break;
    }
    return wants_specialised() && is_ready(std::nullopt);
  }

  int architecture() const {
    const cudaDeviceProp& properties = device_properties(device_);
    return 10 * properties.major + properties.minor;
  }

  CompiledKernel compiled(const KernelSource& source) const {
    const bool is_pending = background::progress(key_) == Progress::Pending;
    std::optional<CompiledKernel> kernel = background::take(key_);
    if (!kernel) kernel = find_compiled(source, architecture(), BlobStore::global());
    if (is_pending || !kernel) ++counters::waits;
    return kernel ? *std::move(kernel)
                  : compile_cached(source, architecture(), BlobStore::global());
  }

  DeviceIndex device_;
  std::string key_;
  std::function<KernelSource()> source_;
};

}  // namespace

const Kernel* detail::find_recent(const KernelKey& key) {
  ++counters::thread_lookups;
  const auto* kernel = recent_kernels().find(key);
  return kernel != nullptr ? kernel->get() : nullptr;
}

const Kernel& wait_for(const Wanted& wanted) {
  recent_kernels().add(wanted.key, SharedKernel(wanted).get());
  return *recent_kernels().newest();
}

void wait_for_all(std::span<const Wanted> wanted) {
  const auto is_missing = [](const Wanted& one) {
    return recent_kernels().find(one.key) == nullptr;
  };
  for (const Wanted& one : wanted) {
    if (is_missing(one)) SharedKernel(one).is_ready(Urgency::First);
  }
  for (const Wanted& one : wanted) {
    if (is_missing(one)) wait_for(one);
  }
}

bool may_stand_in() {
  const KernelChoice choice = kernel_choice();
  return choice != KernelChoice::Specialised && !globalContext().deterministicAlgorithms() &&
         (choice == KernelChoice::General || !getCurrentCUDAStream().is_capturing());
}

const Kernel* specialised_if_ready(const Wanted& specialised, std::span<const Wanted> general) {
  const bool is_ready = wants_specialised() && SharedKernel(specialised).is_ready(Urgency::Later);
  wait_for_all(general);
  return is_ready ? &wait_for(specialised) : nullptr;
}

std::shared_ptr<const Kernel> load_kernel(DeviceIndex device, const KernelSource& source) {
  ++counters::thread_lookups;
  return SharedKernel(device, source).get();
}

void compile_ahead(DeviceIndex device, const KernelSource& source) {
  SharedKernel(device, source).is_ready(Urgency::Later);
}

PatienceGuard::PatienceGuard(Patience patience)
    : outer_(std::exchange(current_patience, patience)) {}
PatienceGuard::~PatienceGuard() { current_patience = outer_; }

}  // namespace at::cuda::inline sconce::jit
