#pragma once

#include <c10/cuda/CUDAStream.h>
#include <c10/cuda/internal/device/Devices.h>

namespace c10::cuda::inline sconce::detail {

extern constinit const PerDevice<StreamState> default_streams;
// Null stands for the default stream.
extern SCONCE_THREAD_LOCAL PerDevice<const StreamState*> current_streams;
// Where this thread makes a graph with no capture of the driver's. It counts as captured.
extern SCONCE_THREAD_LOCAL CUstream_st* assembled_stream;

// A stream of Sconce's own that is not in the pool. It is never destroyed.
CUDAStream create_stream(DeviceIndex device);

// Whether the handle now names another stream.
bool has_been_replaced(const StreamState& stream);

inline const StreamState& current_stream(DeviceIndex device = -1) {
  device = resolve_device(device);
  const StreamState* chosen = current_streams[device];
  return chosen != nullptr ? *chosen : default_streams[device];
}

}  // namespace c10::cuda::inline sconce::detail
