#pragma once

// A collective in NCCL's terms, and in the handshake's.

#include <ATen/math/Handshake.h>
#include <torch/csrc/distributed/c10d/NCCLUtils.hpp>
#include <torch/csrc/distributed/c10d/internal/Collective.h>

namespace c10d::detail::inline sconce {

/// Throws if NCCL cannot do it. The sequence and the rest of a rank's history are left at 0.
at::math::Signature signature_of(const Collective& call, int rank);

void move_payload(const Collective& call, ncclComm_t communicator, cudaStream_t stream);

/// Gives each party of the handshake the others' `bytes` of the array at `data`.
void share_among(const at::math::Handshake& parties, void* data, size_t bytes,
                 ncclComm_t communicator, cudaStream_t stream);

}  // namespace c10d::detail::inline sconce
