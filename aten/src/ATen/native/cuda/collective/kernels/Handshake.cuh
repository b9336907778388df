#pragma once

#include <ATen/math/Handshake.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

// One kernel serves all stages, so none is first loaded while NCCL's is waiting for a peer.
extern "C" __global__ void sconce_handshake(const c10::cuda::LaunchContext context,
                                            const math::Handshake handshake) {
  context.begin();
  const auto [kind, sequence, first, count] = handshake.run(context.is_withheld());
  if (kind != math::Handshake::Verdict::kClean)
    context.fail(c10::cuda::FailureKind::Collective, kind, sequence, first, count);
}

}  // namespace at::inline sconce::native::cuda
