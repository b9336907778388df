#pragma once

#include <c10/cuda/CUDAStream.h>

namespace c10::inline sconce::cuda::detail {

// Returns to the driver what is cached for `stream`, whose memory no graph may have used.
C10_API void release_memory_cached_for(CUDAStream stream) noexcept;

}  // namespace c10::inline sconce::cuda::detail
