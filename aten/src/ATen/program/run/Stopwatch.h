#pragma once

#include <c10/core/Device.h>

#include <chrono>
#include <deque>
#include <vector>

#if SCONCE_WITH_CUDA
#include <c10/cuda/CUDAEvent.h>
#endif

namespace at::inline sconce::program {

/// Times the stretches between marks: on the host's clock, or on the current stream's.
class Stopwatch {
 public:
  explicit Stopwatch(Device device) : device_(device) {}

  void mark();
  /// Waits for the device.
  std::vector<double> laps_ms();

 private:
  [[maybe_unused]] Device device_;
  std::vector<std::chrono::steady_clock::time_point> times_;
#if SCONCE_WITH_CUDA
  std::deque<c10::cuda::CUDAEvent> events_;
#endif
};

}  // namespace at::inline sconce::program
