#include <c10/cuda/CUDAFunctions.h>

#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDATry.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/internal/device/Devices.h>
#include <c10/cuda/internal/device/WaitGate.h>

#include <algorithm>

namespace c10::cuda::inline sconce {
namespace {

// Retained for good: tensors in static storage outlive any moment at which to release them.
constinit detail::PerDevice<std::atomic<CUcontext>> primary_contexts{};

CUresult count_devices() noexcept {
  int count = 0;
  const CUresult status = driver().cuDeviceGetCount(&count);
  if (status != CUDA_SUCCESS) return status;
  detail::known_device_count.store(std::min(count, C10_COMPILE_TIME_MAX_GPUS));
  return count > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

DeviceIndex device_of_current(CUcontext context) {
  if (context == nullptr) return 0;
  for (int device = 0; device < detail::known_device_count.load(); ++device) {
    if (primary_contexts[device].load() == context) return static_cast<DeviceIndex>(device);
  }
  const int device = cuda_try<&DriverAPI::cuCtxGetDevice>();
  TORCH_CHECK(device < C10_COMPILE_TIME_MAX_GPUS, "the current device is cuda:", device,
              ", but only the first ", C10_COMPILE_TIME_MAX_GPUS, " devices can be used");
  return static_cast<DeviceIndex>(device);
}

CUcontext primary_context(DeviceIndex device) {
  if (primary_contexts[device].load() == nullptr) {
    const detail::RelaxedCaptureMode relaxed;
    primary_contexts[device].store(cuda_try<&DriverAPI::cuDevicePrimaryCtxRetain>(device));
  }
  return primary_contexts[device].load();
}

C10_NOINLINE DeviceIndex switch_device(DeviceIndex device, CUcontext current) {
  const DeviceIndex previous = device_of_current(current);
  // Putting it back afterwards would not do: the caller's work there is not ordered with Sconce's.
  TORCH_CHECK(current == nullptr || current == primary_context(previous),
              "this thread's CUDA context is not the primary context of cuda:", int{previous},
              ", which Sconce works on; pop it with cuCtxPopCurrent first, or use "
              "cuDevicePrimaryCtxRetain in place of cuCtxCreate");
  C10_CUDA_DRIVER_CHECK(driver().cuCtxSetCurrent(primary_context(device)));
  return previous;
}

}  // namespace

DeviceIndex device_count() noexcept {
  if (detail::known_device_count.load(std::memory_order_relaxed) == 0) count_devices();
  return static_cast<DeviceIndex>(detail::known_device_count.load(std::memory_order_relaxed));
}

DeviceIndex device_count_ensure_non_zero() {
  if (device_count() == 0) C10_CUDA_DRIVER_CHECK(count_devices(), "CUDA is not available");
  return device_count();
}

DeviceIndex detail::resolve_device_slowly(DeviceIndex device) {
  const int count = device_count_ensure_non_zero();
  if (device == -1) return device_of_current(cuda_try<&DriverAPI::cuCtxGetCurrent>());
  if (device < 0 || device >= count) {
    C10_CUDA_DRIVER_CHECK(CUDA_ERROR_INVALID_DEVICE, "there is no cuda:", int{device},
                          " among the ", count, " visible devices");
  }
  return device;
}

DeviceIndex current_device() { return detail::resolve_device(-1); }

DeviceIndex ExchangeDevice(DeviceIndex device) {
  device = detail::resolve_device(device);
  CUcontext current = nullptr;
  C10_CUDA_DRIVER_CHECK(driver().cuCtxGetCurrent(&current));
  if (C10_LIKELY(current != nullptr &&
                 current == primary_contexts[device].load(std::memory_order_relaxed))) {
    return device;
  }
  return switch_device(device, current);
}

void detail::restore_device(DeviceIndex device) noexcept {
  if (known_device_count.load(std::memory_order_relaxed) <= 1) return;
  // Null only for a thread that had no context, which counts as being on device 0.
  C10_CUDA_CHECK_WARN(driver().cuCtxSetCurrent(primary_contexts[device].load()));
}

bool hasPrimaryContext(DeviceIndex device) {
  unsigned flags = 0;
  return cuda_try<&DriverAPI::cuDevicePrimaryCtxGetState>(detail::resolve_device(device), &flags) !=
         0;
}

void detail::wait_for_device() {
  const DeviceIndex device = current_device();
  set_device(device);
  const detail::DeviceWaitTurn turn(device);
  const detail::StreamWait wait(device);
  C10_CUDA_DRIVER_CHECK(driver().cuCtxSynchronize());
  wait.finished();
}

void device_synchronize() {
  detail::wait_for_device();
  detail::deliver_pending_failure();
  detail::deliver_abandoned_failure();
}

}  // namespace c10::cuda::inline sconce
