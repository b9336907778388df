#include <ATen/cuda/JitCache.h>

#include <ATen/cuda/jit/Background.h>
#include <ATen/cuda/jit/BlobStore.h>
#include <ATen/cuda/jit/Counters.h>
#include <c10/util/internal/Settings.h>

namespace at::cuda::inline sconce {
namespace {

std::atomic<KernelChoice>& chosen_kernels() {
  const c10::detail::Settings& settings = c10::detail::settings();
  static std::atomic<KernelChoice> choice = settings.wait_for_kernels  ? KernelChoice::Specialised
                                            : settings.general_kernels ? KernelChoice::General
                                                                       : KernelChoice::FirstReady;
  return choice;
}

}  // namespace

DiskCacheInfo disk_cache_info() {
  const jit::BlobStore& store = jit::BlobStore::global();
  const auto [entries, bytes] = store.usage();
  return {store.directory().native(), entries, bytes, store.capacity_bytes(), store.writable()};
}

void clear_disk_cache() { jit::BlobStore::global().clear(); }

void share_disk_cache() { jit::BlobStore::global().share(); }

KernelChoice kernel_choice() { return chosen_kernels(); }
void set_kernel_choice(KernelChoice choice) { chosen_kernels() = choice; }

bool compiles_are_pending() { return jit::background::is_busy(); }
void wait_for_compiles() { jit::background::wait_until_idle(); }

JitCounters jit_counters() {
  using namespace jit::counters;
  return {compiles, waits, disk_hits, shared_lookups, thread_lookups};
}

}  // namespace at::cuda::inline sconce
