#pragma once

// Guards that set the current device or stream, and put the old one back when the scope ends.

#include <c10/core/DeviceGuard.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>

#include <optional>

namespace c10::cuda::inline sconce {

class CUDAGuard {
 public:
  explicit CUDAGuard(DeviceIndex device)
      : original_(ExchangeDevice(device)), current_(device == -1 ? original_ : device) {}
  explicit CUDAGuard(Device device) : CUDAGuard(index_of(device)) {}
  CUDAGuard(const CUDAGuard&) = delete;
  CUDAGuard& operator=(const CUDAGuard&) = delete;
  ~CUDAGuard() { detail::restore_device(original_); }

  void set_index(DeviceIndex device) {
    const DeviceIndex previous = ExchangeDevice(device);
    current_ = device == -1 ? previous : device;
  }
  void set_device(Device device) { set_index(index_of(device)); }
  void reset_device(Device device) { set_device(device); }

  Device original_device() const { return {kCUDA, original_}; }
  Device current_device() const { return {kCUDA, current_}; }

 private:
  static DeviceIndex index_of(Device device) {
    TORCH_CHECK(device.is_cuda(), "a CUDA guard needs a CUDA device, not ", device);
    return device.index();
  }

  DeviceIndex original_;
  DeviceIndex current_;
};

class OptionalCUDAGuard {
 public:
  OptionalCUDAGuard() = default;
  explicit OptionalCUDAGuard(std::optional<Device> device) {
    if (device) set_device(*device);
  }
  explicit OptionalCUDAGuard(std::optional<DeviceIndex> device) {
    if (device) set_index(*device);
  }

  void set_device(Device device) {
    if (guard_) {
      guard_->set_device(device);
    } else {
      guard_.emplace(device);
    }
  }
  void set_index(DeviceIndex device) { set_device({kCUDA, device}); }
  void reset_device(Device device) { set_device(device); }
  void reset() { guard_.reset(); }

  std::optional<Device> original_device() const {
    return guard_ ? std::optional(guard_->original_device()) : std::nullopt;
  }
  std::optional<Device> current_device() const {
    return guard_ ? std::optional(guard_->current_device()) : std::nullopt;
  }

 private:
  std::optional<CUDAGuard> guard_;
};

// Makes the stream and its device current.
class CUDAStreamGuard {
 public:
  explicit CUDAStreamGuard(CUDAStream stream)
      : device_(stream.device_index()),
        original_(getCurrentCUDAStream(device_.original_device().index())),
        displaced_(getCurrentCUDAStream(stream.device_index())),
        current_(stream) {
    setCurrentCUDAStream(stream);
  }
  explicit CUDAStreamGuard(Stream stream) : CUDAStreamGuard(CUDAStream(stream)) {}
  CUDAStreamGuard(const CUDAStreamGuard&) = delete;
  CUDAStreamGuard& operator=(const CUDAStreamGuard&) = delete;
  ~CUDAStreamGuard() { setCurrentCUDAStream(displaced_); }

  void reset_stream(Stream stream) {
    const CUDAStream next(stream);
    device_.set_index(next.device_index());
    setCurrentCUDAStream(displaced_);
    displaced_ = getCurrentCUDAStream(next.device_index());
    current_ = next;
    setCurrentCUDAStream(next);
  }

  CUDAStream original_stream() const { return original_; }
  CUDAStream current_stream() const { return current_; }
  Device original_device() const { return device_.original_device(); }
  Device current_device() const { return device_.current_device(); }

 private:
  CUDAGuard device_;
  CUDAStream original_;   // of the original device
  CUDAStream displaced_;  // of the current device
  CUDAStream current_;
};

class OptionalCUDAStreamGuard {
 public:
  OptionalCUDAStreamGuard() = default;
  explicit OptionalCUDAStreamGuard(Stream stream) { reset_stream(stream); }
  explicit OptionalCUDAStreamGuard(CUDAStream stream) { guard_.emplace(stream); }
  explicit OptionalCUDAStreamGuard(std::optional<Stream> stream) {
    if (stream) reset_stream(*stream);
  }

  void reset_stream(Stream stream) {
    if (guard_) {
      guard_->reset_stream(stream);
    } else {
      guard_.emplace(stream);
    }
  }
  void reset() { guard_.reset(); }

  std::optional<CUDAStream> original_stream() const {
    return guard_ ? std::optional(guard_->original_stream()) : std::nullopt;
  }
  std::optional<CUDAStream> current_stream() const {
    return guard_ ? std::optional(guard_->current_stream()) : std::nullopt;
  }

 private:
  std::optional<CUDAStreamGuard> guard_;
};

}  // namespace c10::cuda::inline sconce
