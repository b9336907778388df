#pragma once

// Page-locked host memory, which the GPU can copy to and from without the host waiting. Freed
// blocks are cached, and reused only when the copies that were recorded on them have finished.

#include <c10/core/Allocator.h>
#include <c10/cuda/CUDAStream.h>

namespace c10::cuda::inline sconce::PinnedAllocator {

C10_API Allocator* get();

// Call this after queueing a copy to or from `pointer`, which may lie anywhere in a block. A copy
// that a CUDAGraph captures keeps the block for the life of the graph. Returns false, and does
// nothing, if the memory is not from this allocator.
C10_API bool record_use(const void* pointer, CUDAStream stream);

// Whether the memory is page-locked, by whomever. Does not start CUDA.
C10_API bool is_pinned(const void* pointer);

// Returns the blocks that are free and idle to the system.
C10_API void emptyCache();

}  // namespace c10::cuda::inline sconce::PinnedAllocator
