#pragma once

namespace at::inline sconce::native::cuda {

inline __device__ unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

}  // namespace at::inline sconce::native::cuda
