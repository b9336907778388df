#pragma once

#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/internal/check/DeviceCount.h>

#include <array>

namespace c10::cuda::inline sconce::detail {

template <class T>
using PerDevice = std::array<T, C10_COMPILE_TIME_MAX_GPUS>;

DeviceIndex resolve_device_slowly(DeviceIndex device);

// Turns -1 into the current device, and throws for a device that does not exist.
inline DeviceIndex resolve_device(DeviceIndex device) {
  const int count = known_device_count.load(std::memory_order_relaxed);
  if (device == -1 && count == 1) return 0;
  return device >= 0 && device < count ? device : resolve_device_slowly(device);
}

// As device_synchronize(), but it delivers nothing.
C10_API void wait_for_device();

}  // namespace c10::cuda::inline sconce::detail
