#pragma once

// Streams, device properties, handles and checks: what a user's CUDA operator starts from.

#include <ATen/Context.h>
#include <ATen/cuda/Exceptions.h>
#include <c10/core/Allocator.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>
#include <c10/cuda/PinnedAllocator.h>

namespace at::cuda::inline sconce {

inline int64_t getNumGPUs() { return c10::cuda::device_count(); }
inline bool is_available() { return c10::cuda::device_count() > 0; }

// Not const only because PyTorch's is not.
inline cudaDeviceProp* getDeviceProperties(DeviceIndex device) {
  return const_cast<cudaDeviceProp*>(&c10::cuda::device_properties(device));
}
inline cudaDeviceProp* getCurrentDeviceProperties() { return getDeviceProperties(-1); }
inline int warp_size() { return getCurrentDeviceProperties()->warpSize; }

inline bool canDeviceAccessPeer(DeviceIndex device, DeviceIndex peer) {
  return cuda_try<&DriverAPI::cuDeviceCanAccessPeer>(getDefaultCUDAStream(device).device_index(),
                                                     getDefaultCUDAStream(peer).device_index()) !=
         0;
}

inline Allocator* getCUDADeviceAllocator() { return c10::cuda::CUDACachingAllocator::get(); }
inline Allocator* getPinnedMemoryAllocator() { return c10::cuda::PinnedAllocator::get(); }

}  // namespace at::cuda::inline sconce
