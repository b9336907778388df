#pragma once

#include <c10/macros/Macros.h>

#include <atomic>
#include <cstdint>

namespace at::cuda::inline sconce::jit::counters {

inline std::atomic<uint64_t> compiles = 0;
inline std::atomic<uint64_t> waits = 0;
inline std::atomic<uint64_t> disk_hits = 0;
inline std::atomic<uint64_t> shared_lookups = 0;
inline SCONCE_THREAD_LOCAL uint64_t thread_lookups = 0;

}  // namespace at::cuda::inline sconce::jit::counters
