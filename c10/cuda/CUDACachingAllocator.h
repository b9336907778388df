#pragma once

// Device memory. A freed block stays with the stream that allocated it, where the next user of the
// block is ordered after the last, so neither allocating nor freeing waits for the GPU.

#include <c10/core/Allocator.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAStream.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

namespace c10::inline sconce {

namespace CachingAllocator {

struct Stat {
  int64_t current = 0;
  int64_t peak = 0;
  int64_t allocated = 0;  // all increases
  int64_t freed = 0;      // all decreases
};

// Only the total is kept, without PyTorch's split into small and large blocks.
enum class StatType : uint8_t { AGGREGATE, NUM_TYPES };
using StatArray = std::array<Stat, static_cast<size_t>(StatType::NUM_TYPES)>;

}  // namespace CachingAllocator

namespace CachingDeviceAllocator {

using CachingAllocator::Stat;
using CachingAllocator::StatArray;
using CachingAllocator::StatType;

struct DeviceStats {
  StatArray allocation;  // blocks in use
  StatArray allocated_bytes;
  StatArray segment;  // allocations from the driver
  StatArray reserved_bytes;
  int64_t num_alloc_retries = 0;
  int64_t num_ooms = 0;
  int64_t num_device_alloc = 0;
  int64_t num_device_free = 0;
};

}  // namespace CachingDeviceAllocator

}  // namespace c10::inline sconce

namespace c10::cuda::inline sconce::CUDACachingAllocator {

using CachingDeviceAllocator::DeviceStats;

// Allocates for the current stream, aligned to 512 bytes.
C10_API Allocator* get();

C10_API void* raw_alloc_with_stream(size_t bytes, cudaStream_t stream);
C10_API void* raw_alloc(size_t bytes);
C10_API void raw_delete(void* pointer);

// Says that `stream` uses the block too. Once freed, it is not reused until the work that was on
// that stream at the time has finished. Memory from elsewhere is ignored.
C10_API void recordStream(const DataPtr& memory, CUDAStream stream);

// Returns what is cached to the driver. Does nothing while the caller's stream is being captured.
C10_API void emptyCache();

// While off, each block outside a capture is its own driver allocation of the exact size, which
// lets compute-sanitizer see overruns. SCONCE_NO_MEMORY_CACHING=1 starts with it off.
C10_API void enable(bool caching);
C10_API bool isEnabled();

// Limits what the allocator reserves to this share of the device's memory.
C10_API void setMemoryFraction(double fraction, DeviceIndex device);

C10_API DeviceStats getDeviceStats(DeviceIndex device);
C10_API void resetPeakStats(DeviceIndex device);

// Until endAllocateToPool, streams that pass `filter` allocate from a private pool, whose memory
// nothing else gets. Each begin adds a reference to the pool, which releasePool drops.
C10_API void beginAllocateToPool(DeviceIndex device, MempoolId_t pool,
                                 std::function<bool(cudaStream_t)> filter);
C10_API void endAllocateToPool(DeviceIndex device, MempoolId_t pool);
C10_API void releasePool(DeviceIndex device, MempoolId_t pool);

}  // namespace c10::cuda::inline sconce::CUDACachingAllocator
