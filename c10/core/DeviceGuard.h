#pragma once

#include <c10/core/detail/DeviceBackend.h>
#include <c10/util/Optional.h>

namespace c10::inline sconce {

/// Makes a CUDA device current until the scope ends. Other kinds of device need no switching.
class OptionalDeviceGuard {
 public:
  OptionalDeviceGuard() = default;
  explicit OptionalDeviceGuard(std::optional<Device> device) {
    if (device) reset_device(*device);
  }
  OptionalDeviceGuard(const OptionalDeviceGuard&) = delete;
  OptionalDeviceGuard& operator=(const OptionalDeviceGuard&) = delete;
  ~OptionalDeviceGuard() {
    if (original_ != current_) backend_->restore_device(original_);
  }

  void reset_device(Device device) {
    if (!device.is_cuda()) return;
    backend_ = &detail::cuda_backend();
    const DeviceIndex index = device.has_index() ? device.index() : backend_->current_device();
    const DeviceIndex previous = backend_->exchange_device(index);
    if (original_ == -1) original_ = previous;
    current_ = index;
  }

 private:
  detail::DeviceBackend* backend_ = nullptr;
  DeviceIndex original_ = -1;
  DeviceIndex current_ = -1;
};

class DeviceGuard : public OptionalDeviceGuard {
 public:
  explicit DeviceGuard(Device device) { reset_device(device); }
};

}  // namespace c10::inline sconce
