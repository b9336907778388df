#pragma once

#include <c10/core/Device.h>

namespace c10::inline sconce {

using StreamId = int64_t;

// Names a stream of any device. c10::cuda::CUDAStream is the form that can be used.
class Stream {
 public:
  enum Unsafe : uint8_t { UNSAFE };
  enum Default : uint8_t { DEFAULT };

  Stream(Unsafe /*tag*/, Device device, StreamId id) : device_(device), id_(id) {}
  Stream(Default /*tag*/, Device device) : device_(device) {}

  Device device() const noexcept { return device_; }
  DeviceType device_type() const noexcept { return device_.type(); }
  DeviceIndex device_index() const noexcept { return device_.index(); }
  StreamId id() const noexcept { return id_; }
  bool operator==(const Stream&) const = default;

 private:
  Device device_;
  StreamId id_ = 0;
};

inline std::ostream& operator<<(std::ostream& out, const Stream& stream) {
  return out << "stream " << stream.id() << " on device " << stream.device();
}

}  // namespace c10::inline sconce
