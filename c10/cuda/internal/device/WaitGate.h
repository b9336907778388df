#pragma once

// No capture survives a wait for its whole device, in any capture mode. So captures and such waits
// take turns: any number of one kind at once, in the order of their arrival.

#include <c10/core/Device.h>

#include <atomic>
#include <chrono>

namespace c10::cuda::inline sconce::detail {

// A capture may itself be waiting for the thread that waits for it, so waiting has an end.
C10_API extern std::atomic<std::chrono::milliseconds> longest_wait_for_capture;

// Whether no capture of the device and no wait for it is under way, or queued.
C10_API bool is_gate_idle(DeviceIndex device);

// Held from before a capture begins until it has ended. Any thread may destroy it.
class CaptureTurn {
 public:
  explicit CaptureTurn(DeviceIndex device);
  CaptureTurn(const CaptureTurn&) = delete;
  CaptureTurn& operator=(const CaptureTurn&) = delete;
  ~CaptureTurn();
};

// While one exists, no CUDAGraph is capturing the device. Throws if the turn cannot come.
class DeviceWaitTurn {
 public:
  explicit DeviceWaitTurn(DeviceIndex device);
  DeviceWaitTurn(const DeviceWaitTurn&) = delete;
  DeviceWaitTurn& operator=(const DeviceWaitTurn&) = delete;
  ~DeviceWaitTurn();
};

}  // namespace c10::cuda::inline sconce::detail
