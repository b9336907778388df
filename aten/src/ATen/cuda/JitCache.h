#pragma once

#include <c10/macros/Macros.h>

#include <cstdint>
#include <string>

namespace at::cuda::inline sconce {

/// The disk cache of compiled kernels and timed plans.
struct DiskCacheInfo {
  std::string directory;  ///< Empty if no setting names a folder.
  uint64_t entries = 0;
  uint64_t bytes = 0;
  uint64_t capacity_bytes = 0;
  bool writable = false;
};

TORCH_API DiskCacheInfo disk_cache_info();

/// Removes the cache's own files and no others. Safe while other processes use it.
TORCH_API void clear_disk_cache();

/// From now on, every user may read the entries that this process writes or uses.
TORCH_API void share_disk_cache();

/// What an op runs while the kernel that is specialised for its sizes is not compiled.
enum class KernelChoice : uint8_t {
  FirstReady,   ///< A general kernel, until the other has compiled in the background.
  Specialised,  ///< It waits, as it always does in deterministic mode and in a capture.
  General,      ///< A general kernel, for good.
};

TORCH_API KernelChoice kernel_choice();
TORCH_API void set_kernel_choice(KernelChoice choice);

/// Whether kernels are compiling in the background.
TORCH_API bool compiles_are_pending();
/// Afterwards, ops that have been called run their specialised kernels.
TORCH_API void wait_for_compiles();

struct JitCounters {
  uint64_t compiles = 0;        ///< Runs of NVRTC in this process.
  uint64_t waits = 0;           ///< Those that an op waited for.
  uint64_t disk_hits = 0;       ///< Kernels that this process read from the disk cache.
  uint64_t shared_lookups = 0;  ///< Lookups in this process that took the cache's lock.
  uint64_t thread_lookups = 0;  ///< All lookups by the calling thread, warm ones included.
};

TORCH_API JitCounters jit_counters();

}  // namespace at::cuda::inline sconce
