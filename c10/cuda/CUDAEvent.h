#pragma once

#include <c10/cuda/CUDAStream.h>
#include <c10/cuda/detail/CUDAFailureHooks.h>

#include <cuda_runtime_api.h>

#include <optional>
#include <utility>

namespace c10::cuda::inline sconce {

// An event. It is created when it is first recorded, on that stream's device.
class C10_API CUDAEvent {
 public:
  CUDAEvent() noexcept = default;
  // The runtime's flags: pass cudaEventDefault for an event that can be timed.
  CUDAEvent(unsigned flags) noexcept : flags_(flags) {}
  CUDAEvent(CUDAEvent&& other) noexcept { *this = std::move(other); }
  CUDAEvent& operator=(CUDAEvent&& other) noexcept {
    std::swap(flags_, other.flags_);
    std::swap(device_, other.device_);
    std::swap(event_, other.event_);
    std::swap(recorded_, other.recorded_);
    return *this;
  }
  ~CUDAEvent();

  cudaEvent_t event() const noexcept { return event_; }
  operator cudaEvent_t() const noexcept { return event_; }
  bool isCreated() const noexcept { return event_ != nullptr; }
  DeviceIndex device_index() const noexcept { return device_; }
  std::optional<Device> device() const {
    return isCreated() ? std::optional(Device(kCUDA, device_)) : std::nullopt;
  }

  void record(const CUDAStream& stream);
  void record() { record(getCurrentCUDAStream()); }
  void recordOnce(const CUDAStream& stream) {
    if (!isCreated()) record(stream);
  }

  // These treat an event that was never recorded as complete.
  // If it is complete, query() throws what a read of any tensor would.
  bool query() const;
  // The same, but it delivers no failure.
  bool is_complete() const;
  // Makes the stream's later work wait for the event.
  void block(const CUDAStream& stream) const;
  // Waits for the event, then throws any device assertion that the caller owns.
  void synchronize() const;

  // Milliseconds from this event to `end`. Both must be complete.
  float elapsed_time(const CUDAEvent& end) const;

 private:
  unsigned flags_ = cudaEventDisableTiming;
  DeviceIndex device_ = -1;
  cudaEvent_t event_ = nullptr;
  detail::StreamWait recorded_;
};

}  // namespace c10::cuda::inline sconce
