#pragma once

#include <c10/cuda/CUDACachingAllocator.h>

namespace at::inline sconce::native::cuda {

/// Device memory for the current stream; during a capture, from the graph's own pool.
inline DataPtr allocate_workspace(size_t bytes) {
  return bytes == 0 ? DataPtr() : c10::cuda::CUDACachingAllocator::get()->allocate(bytes);
}

}  // namespace at::inline sconce::native::cuda
