#pragma once

// Devices. The current one is that of the thread's driver context, so it follows cudaSetDevice.

#include <c10/core/Device.h>
#include <c10/cuda/CUDAHealth.h>
#include <c10/cuda/CUDAMacros.h>
#include <c10/cuda/detail/CUDARuntimeCheck.h>

#include <cuda_runtime_api.h>

namespace c10::cuda::inline sconce {

// Zero without a usable driver or device, and in the child of a process that used CUDA.
C10_API DeviceIndex device_count() noexcept;
// Throws, saying why, instead of returning zero.
C10_API DeviceIndex device_count_ensure_non_zero();

// Creates no context.
C10_API DeviceIndex current_device();
// Makes the device's primary context current on this thread, and returns the device that was.
// Throws if the thread has a context of the caller's own.
C10_API DeviceIndex ExchangeDevice(DeviceIndex device);
inline void set_device(DeviceIndex device) { ExchangeDevice(device); }
// These throw instead of returning a bad status.
inline cudaError_t GetDevice(DeviceIndex* device) {
  *device = current_device();
  return cudaSuccess;
}
inline cudaError_t SetDevice(DeviceIndex device) {
  set_device(device);
  return cudaSuccess;
}
// The current device is a context's, so unlike PyTorch's this makes one if it has to.
inline cudaError_t MaybeSetDevice(DeviceIndex device) {
  return device == current_device() ? cudaSuccess : SetDevice(device);
}
C10_API bool hasPrimaryContext(DeviceIndex device);

// Waits for other threads' captures and for the current device, then throws any device assertion
// that the caller owns.
C10_API void device_synchronize();

// Read once.
C10_API const cudaDeviceProp& device_properties(DeviceIndex device = -1);

namespace detail {

// Undoes ExchangeDevice without creating a context that was not there.
C10_API void restore_device(DeviceIndex device) noexcept;

}  // namespace detail
}  // namespace c10::cuda::inline sconce
