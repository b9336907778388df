#pragma once

#include <c10/core/TensorImpl.h>

namespace at::inline sconce::native {

/// Dense tensors of one layout on two devices, at least one of them a GPU.
struct TransferProblem {
  const TensorImpl& to;
  const TensorImpl& from;  ///< A blocking copy to the host throws if this has failed
  bool non_blocking;
};

namespace cuda {
/// The source's device, or else the destination's, must be current.
void run(const TransferProblem& transfer);
}  // namespace cuda

}  // namespace at::inline sconce::native
