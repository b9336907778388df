#pragma once

#include <ATen/native/cuda/attention/kernels/AttentionTask.cuh>
#include <ATen/native/cuda/common/kernels/Vector.cuh>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

// What a mask holds for a tile of keys.
inline constexpr unsigned kHoldsBias = 1;
inline constexpr unsigned kHoldsFaint = 2;
inline constexpr unsigned kHoldsVisible = 4;

// Writes the TileLists of a mask whose keys are adjacent, one for each block. Threads run along the
// keys in x, by whole warps, and along the rows in y, with at most 32 rows each. Needs a byte of
// shared memory for each tile of keys.
template <class Mask>
__global__ void __launch_bounds__(1024) survey_mask(const c10::cuda::LaunchContext context,
                                                    const __grid_constant__ AttentionArgs args) {
  constexpr int kLanes = Straddling<Mask>::kLanes;
  using Sum = math::choose_t<math::is_same<Mask, double>, double, float>;
  extern __shared__ unsigned holdings[];
  __shared__ unsigned firm_rows[32];

  const TileLists& lists = args.lists;
  const int plane = blockIdx.x / lists.row_tiles;
  const RowTile tile{plane / lists.packs, plane % lists.packs,
                     static_cast<int>(blockIdx.x % lists.row_tiles)};
  const int rows = min(lists.rows, args.rows - tile.first_row(args));
  const int limit = tile.key_limit(args);
  const int tiles = ceil_div(limit, args.tile_keys);
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  for (int word = thread; 4 * word < tiles; word += blockDim.x * blockDim.y) holdings[word] = 0;
  if (thread < 32) firm_rows[thread] = 0;
  __syncthreads();
  context.begin();
  context.release_dependents();

  unsigned firm = 0;
  for (int key = threadIdx.x * kLanes; key < limit; key += blockDim.x * kLanes) {
    unsigned holds = 0;
#pragma unroll 4
    for (int row = threadIdx.y, turn = 0; row < rows; row += blockDim.y, ++turn) {
      const QueryRow at = tile.row(args, row);
      const Vector<Mask, kLanes> elements = Straddling<Mask>(
          args.mask.row<const Mask>(tile.batch, at.head, at.query) + key, min(kLanes, limit - key));
      const int seen = args.key_limit(at.query) - key;
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        if (lane >= seen) continue;
        const Sum bias = math::mask_bias<Sum>(elements[lane]);
        if (bias != 0) holds |= kHoldsBias;
        if (bias != -math::infinity<Sum>())
          holds |= bias <= math::kFaint ? kHoldsFaint : kHoldsVisible;
        if (bias > math::kFirm) firm |= 1U << turn;
      }
    }
    const int index = key / args.tile_keys;
    atomicOr(&holdings[index / 4], holds << index % 4 * 8);
  }
  firm = __reduce_or_sync(~0U, firm);
  if (thread % 32 == 0) atomicOr(&firm_rows[threadIdx.y], firm);
  __syncthreads();
  if (thread >= 32) return;

  const bool all_firm = __reduce_add_sync(~0U, __popc(firm_rows[thread])) == rows;
  const unsigned wanted = all_firm ? kHoldsVisible : kHoldsVisible | kHoldsFaint;
  int* const list = tile.list(args);
  int count = 0;
  for (int first = 0; first < tiles; first += 32) {
    const int index = first + thread;
    const unsigned holds = index < tiles ? holdings[index / 4] >> index % 4 * 8 : 0;
    const unsigned kept = __ballot_sync(~0U, (holds & wanted) != 0);
    if ((holds & wanted) != 0) {
      list[1 + count + __popc(kept & ((1U << thread) - 1))] = 2 * index + (holds & kHoldsBias);
    }
    count += __popc(kept);
  }
  if (thread == 0) list[0] = count;
}

}  // namespace at::inline sconce::native::cuda
