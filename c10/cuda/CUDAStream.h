#pragma once

#include <c10/core/DeviceGuard.h>
#include <c10/core/Stream.h>
#include <c10/cuda/CUDAFunctions.h>

#include <cuda_runtime_api.h>

#include <atomic>
#include <tuple>

namespace c10::cuda::inline sconce {
namespace detail {

class Arena;
class Lane;

// One for each stream that Sconce has seen. Never freed.
struct StreamState {
  cudaStream_t handle = nullptr;
  StreamId id = 0;  // 0 for the default stream; the device's others count up from 1
  DeviceIndex device = 0;
  bool is_external = false;  // so its user may destroy it, and a new stream may get its handle
  mutable std::atomic<uint64_t> driver_id{0};  // tells those apart
  mutable std::atomic<Arena*> arena{nullptr};  // the stream's cached memory
  mutable std::atomic<Lane*> lane{nullptr};    // its recent launches
};

}  // namespace detail

// A cheap reference to a stream. Streams are pooled, and never destroyed.
class C10_API CUDAStream {
 public:
  explicit CUDAStream(Stream stream);
  explicit CUDAStream(const detail::StreamState& state) noexcept : state_(&state) {}

  cudaStream_t stream() const noexcept { return state_->handle; }
  Stream unwrap() const noexcept { return {Stream::UNSAFE, device(), id()}; }
  operator cudaStream_t() const noexcept { return stream(); }
  operator Stream() const noexcept { return unwrap(); }
  bool operator==(const CUDAStream&) const = default;

  StreamId id() const noexcept { return state_->id; }
  DeviceIndex device_index() const noexcept { return state_->device; }
  Device device() const noexcept { return {kCUDA, device_index()}; }
  static DeviceType device_type() noexcept { return kCUDA; }
  const detail::StreamState& state() const noexcept { return *state_; }

  // Whether all its work has finished. If so, it throws what a read of any tensor would.
  bool query() const;
  // Waits for its work, then throws any device assertion that the caller owns.
  void synchronize() const;
  bool is_capturing() const;
  int priority() const;
  // The least and the greatest priority; a lower number runs sooner.
  static std::tuple<int, int> priority_range();

 private:
  const detail::StreamState* state_;
};

// In these, device -1 is the current one.
C10_API CUDAStream getDefaultCUDAStream(DeviceIndex device = -1);
// Each thread has its own current stream on each device.
C10_API CUDAStream getCurrentCUDAStream(DeviceIndex device = -1);
C10_API void setCurrentCUDAStream(CUDAStream stream);

// One of 32 non-blocking streams per device and priority, in turn.
C10_API CUDAStream getStreamFromPool(int priority, DeviceIndex device = -1);
inline CUDAStream getStreamFromPool(bool high_priority = false, DeviceIndex device = -1) {
  return getStreamFromPool(high_priority ? -3 : 0, device);
}

// Wraps a stream that the caller made, and must keep alive while it is in use.
C10_API CUDAStream getStreamFromExternal(cudaStream_t stream, DeviceIndex device);

inline std::ostream& operator<<(std::ostream& out, const CUDAStream& stream) {
  return out << stream.unwrap();
}

}  // namespace c10::cuda::inline sconce

template <>
struct std::hash<c10::cuda::CUDAStream> {
  size_t operator()(c10::cuda::CUDAStream stream) const noexcept {
    return reinterpret_cast<size_t>(&stream.state());
  }
};
