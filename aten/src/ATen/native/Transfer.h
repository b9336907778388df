#pragma once

#include <c10/core/Storage.h>

namespace at::inline sconce::native {

/// Consecutive bytes that move between two devices, at least one of them a GPU.
struct TransferProblem {
  void* to;
  Device to_device;
  const void* from;
  Device from_device;
  size_t bytes;
  bool non_blocking;
  StorageImpl& source;  ///< A blocking copy to the host throws if this has failed
};

namespace cuda {
/// The source's device, or else the destination's, must be current.
void run(const TransferProblem& transfer);
}  // namespace cuda

}  // namespace at::inline sconce::native
