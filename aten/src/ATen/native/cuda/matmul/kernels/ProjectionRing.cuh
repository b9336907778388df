#pragma once

#include <ATen/native/cuda/common/kernels/Tma.cuh>
#include <ATen/native/cuda/matmul/kernels/ProjectionArgs.h>

namespace at::inline sconce::native::cuda {

// Where a thread is in its block's tiles, and in the ring of stages that brings them.
struct RingCursor {
  int tile, step;
  int stage = 0;
  int round = 0;

  __device__ bool is_within(const ProjectionArgs& args) const { return tile < args.tiles; }

  // The block has the steps [first, last) of tiles that are `apart`.
  __device__ void advance(const ProjectionArgs& args, int first, int last, unsigned apart) {
    if (++step == last) {
      step = first;
      tile += apart;
    }
    if (++stage == args.stages) {
      stage = 0;
      ++round;
    }
  }
};

// Has `load` fill each stage from `ahead` on as it empties, and move the cursor. One stage before
// the end it turns to the next product's weights, or memory would idle until that asks for them. A
// ring that wraps must have two stages, or that stage's barrier could be two phases on.
template <class Load>
__device__ __forceinline__ void keep_ring_full(const ProjectionArgs& args, Barrier full,
                                               Barrier empty, RingCursor ahead, Load load) {
#pragma unroll 1
  while (ahead.is_within(args)) {
    empty[ahead.stage].wait(ahead.round - 1);
    load(ahead);
  }
  if (args.upcoming_bytes == 0) return;
  const int last = max(ahead.round * args.stages + ahead.stage - 2, 0);
  full[last % args.stages].wait(last / args.stages);
  tma::prefetch(args.upcoming + (blockIdx.y * gridDim.x + blockIdx.x) * args.upcoming_bytes,
                args.upcoming_bytes, Keep::Briefly);
}

}  // namespace at::inline sconce::native::cuda
