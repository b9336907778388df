#include <ATen/cuda/JitCache.h>

#include <ATen/cuda/jit/BlobStore.h>
#include <ATen/cuda/jit/Counters.h>

namespace at::inline sconce::cuda {

DiskCacheInfo disk_cache_info() {
  const jit::BlobStore& store = jit::BlobStore::global();
  const auto [entries, bytes] = store.usage();
  return {store.directory().native(), entries, bytes, store.capacity_bytes(), store.writable()};
}

void clear_disk_cache() { jit::BlobStore::global().clear(); }

JitCounters jit_counters() {
  using namespace jit::counters;
  return {compiles, disk_hits, shared_lookups, thread_lookups};
}

}  // namespace at::inline sconce::cuda
