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

template <class Reducer, class State>
__device__ __forceinline__ State merge_warp(State state) {
#pragma unroll
  for (unsigned mask = C10_WARP_SIZE / 2; mask > 0; mask /= 2) {
    state = Reducer::merge(state, shuffle_xor(state, mask));
  }
  return state;
}

/// Gives each thread the merge of all that share its threadIdx.y. blockDim.x is a power of two or
/// a multiple of 32. Two calls need different `kCall`s, or a barrier between them.
template <class Reducer, int kCall = 0, class State>
__device__ __forceinline__ State merge_along_x(State state) {
  if (blockDim.x < C10_WARP_SIZE) {
#pragma unroll 1
    for (unsigned mask = blockDim.x / 2; mask > 0; mask /= 2) {
      state = Reducer::merge(state, shuffle_xor(state, mask));
    }
    return state;
  }
  state = merge_warp<Reducer>(state);
  const unsigned warps = blockDim.x / C10_WARP_SIZE;
  if (warps == 1) {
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

/// The blocks of a cluster, which lie along gridDim.y. Before compute capability 9 there is one.
struct Cluster {
  static constexpr int kMaxBlocks = 8;

  /// Call once, early: a block's shared memory may be written only once that block runs.
  static __device__ __forceinline__ void announce() {
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.arrive.relaxed;");
#endif
  }

  static __device__ __forceinline__ void wait() {
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.wait;" ::: "memory");
#endif
  }

  /// Merges one state per block. Follows announce() and wait(); each call needs its own `kCall`.
  template <class Reducer, int kCall, class State>
  static __device__ __forceinline__ State merge(State state) {
#if __CUDA_ARCH__ >= 900
    __shared__ State of_block[kMaxBlocks];
    if (threadIdx.x < gridDim.y) {
      State* remote;
      asm("mapa.u64 %0, %1, %2;" : "=l"(remote) : "l"(&of_block[blockIdx.y]), "r"(threadIdx.x));
      *remote = state;
    }
    asm volatile("barrier.cluster.arrive;" ::: "memory");
    wait();
    state = of_block[0];
    for (unsigned block = 1; block < gridDim.y; ++block) {
      state = Reducer::merge(state, of_block[block]);
    }
#endif
    return state;
  }
};

}  // namespace at::inline sconce::native::cuda
