#pragma once

// Merging the states of many threads. Every thread of the block must make each of these calls.

#include <c10/macros/Macros.h>

namespace at::inline sconce::native::cuda {

template <class State>
__device__ __forceinline__ State shuffle_xor(State state, unsigned mask) {
  static_assert(sizeof(State) % 4 == 0);
  uint32_t words[sizeof(State) / 4];
  memcpy(words, &state, sizeof(State));
#pragma unroll
  for (uint32_t& word : words) {
    word = __shfl_xor_sync(~0U, word, mask);
  }
  memcpy(&state, words, sizeof(State));
  return state;
}

/// Merges over each kGroup neighbouring threads of a warp.
template <class Reducer, int kGroup = C10_WARP_SIZE, class State>
__device__ __forceinline__ State merge_warp(State state) {
#pragma unroll
  for (unsigned mask = kGroup / 2; mask > 0; mask /= 2) {
    state = Reducer::merge(state, shuffle_xor(state, mask));
  }
  return state;
}

/// Gives each thread the merge of all that share its threadIdx.y. blockDim.x is kGroup or, if that
/// is a warp, a multiple of it. Two calls need different `kCall`s, or a barrier between them.
template <class Reducer, int kGroup = C10_WARP_SIZE, int kCall = 0, class State>
__device__ __forceinline__ State merge_along_x(State state) {
  state = merge_warp<Reducer, kGroup>(state);
  const unsigned warps = blockDim.x / C10_WARP_SIZE;
  if (kGroup < C10_WARP_SIZE || warps == 1) {
    return state;
  }
  __shared__ State of_warp[C10_WARP_SIZE];
  State* const of_row = of_warp + threadIdx.y * warps;
  const unsigned lane = threadIdx.x % C10_WARP_SIZE;
  if (lane == 0) {
    of_row[threadIdx.x / C10_WARP_SIZE] = state;
  }
  __syncthreads();
  return merge_warp<Reducer>(lane < warps ? of_row[lane] : Reducer::identity());
}

/// Merges each of `states` over the threads that share threadIdx.x, and returns the block's
/// totals, indexed by threadIdx.x * kWidth + i. blockDim.x is a power of two. Needs kWidth states
/// of dynamic shared memory for each of the threads that remain when each warp has merged its own.
template <class Reducer, int kWidth, class State>
__device__ __forceinline__ const State* merge_along_y(State (&states)[kWidth]) {
  extern __shared__ __align__(16) char dynamic_shared[];
  State* const totals = reinterpret_cast<State*>(dynamic_shared);
#pragma unroll 1
  for (unsigned mask = C10_WARP_SIZE / 2; mask >= blockDim.x; mask /= 2) {
#pragma unroll
    for (State& state : states) {
      state = Reducer::merge(state, shuffle_xor(state, mask));
    }
  }
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  const unsigned threads = blockDim.x * blockDim.y;
  const unsigned group_log2 = 31 - __clz(max(blockDim.x, C10_WARP_SIZE));
  const unsigned columns = blockDim.x * kWidth;
  if ((thread & ((1 << group_log2) - 1)) < blockDim.x) {
#pragma unroll
    for (int i = 0; i < kWidth; ++i) {
      totals[(thread >> group_log2) * columns + threadIdx.x * kWidth + i] = states[i];
    }
  }
  __syncthreads();
  for (unsigned column = thread; column < columns; column += threads) {
    State total = totals[column];
#pragma unroll 4
    for (unsigned group = 1; group < threads >> group_log2; ++group) {
      total = Reducer::merge(total, totals[group * columns + column]);
    }
    totals[column] = total;
  }
  __syncthreads();
  return totals;
}

}  // namespace at::inline sconce::native::cuda
