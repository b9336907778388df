#pragma once

#include <c10/core/detail/DeviceBackend.h>

namespace c10::inline sconce {

/// Only a BACKEND_DEFAULT event can be timed.
enum class EventFlag : uint8_t { PYTORCH_DEFAULT, BACKEND_DEFAULT };

/// A c10::cuda::CUDAEvent for code that includes no CUDA header. One that was never recorded is
/// complete.
class Event {
 public:
  Event(DeviceType type, EventFlag flag = EventFlag::PYTORCH_DEFAULT) : type_(type), flag_(flag) {}

  Device device() const noexcept { return {type_, index_}; }
  DeviceType device_type() const noexcept { return type_; }
  DeviceIndex device_index() const noexcept { return index_; }
  EventFlag flag() const noexcept { return flag_; }
  bool was_marked_for_recording() const noexcept { return event_ != nullptr && index_ != -1; }

  void record(const Stream& stream) {
    TORCH_CHECK_NOT_IMPLEMENTED(type_ == kCUDA, "only CUDA has events, not ", type_);
    if (!event_) event_ = detail::cuda_backend().make_event(flag_ == EventFlag::BACKEND_DEFAULT);
    event_->record(stream);
    index_ = stream.device_index();
  }
  void recordOnce(const Stream& stream) {
    if (!was_marked_for_recording()) record(stream);
  }

  void block(const Stream& stream) const {
    if (event_) event_->block(stream);
  }
  bool query() const { return !event_ || event_->query(); }
  void synchronize() const {
    if (event_) event_->synchronize();
  }
  /// In milliseconds.
  double elapsedTime(const Event& end) const {
    TORCH_CHECK(event_ && end.event_, "both events must be recorded before they are timed");
    return event_->elapsed_ms(*end.event_);
  }

 private:
  std::unique_ptr<detail::BackendEvent> event_;
  DeviceType type_;
  EventFlag flag_;
  DeviceIndex index_ = -1;
};

}  // namespace c10::inline sconce
