#pragma once

// Attention on mma.sync, for 16-bit operands in any strides. With one warp to a task and many
// splits it is the kernel for decoding, which only has to keep enough loads in flight.

#include <ATen/native/cuda/attention/kernels/MergeSplits.cuh>
#include <ATen/native/cuda/attention/kernels/RowPair.cuh>
#include <ATen/native/cuda/common/kernels/SharedAddress.cuh>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

// A thread fetches one cell of 16 bytes from every kStep-th row of a tile in shared memory. Rows
// have kSize elements, and zeros around them.
template <int kThreads, int kPitch, int kSize, bool kAligned>
struct RowFetcher {
  static constexpr int kCells = kPitch / 16 - 1;
  static constexpr int kAcross = kCells <= 4 ? 4 : kCells <= 8 ? 8 : kCells <= 16 ? 16 : 32;
  static constexpr int kStep = kThreads / kAcross;

  static __device__ int first_row() { return threadIdx.x / kAcross; }
  static __device__ int column() { return threadIdx.x % kAcross * 8; }

  // The turn-th of this thread's cells, which lies at `from` if it `exists`.
  static __device__ __forceinline__ void fetch(unsigned char* tile, int turn, const uint16_t* from,
                                               int64_t column_stride, bool exists) {
    if (kAcross > kCells && column() >= 8 * kCells) return;
    unsigned char* const to = tile + (first_row() + turn * kStep) * kPitch + 2 * column();
    const int count = exists ? max(min(kSize - column(), 8), 0) : 0;
    if constexpr (!kAligned) {
      Vector<uint16_t, 8> elements;
#pragma unroll
      for (int i = 0; i < 8; ++i) elements[i] = i < count ? from[i * column_stride] : 0;
      store_vector(reinterpret_cast<uint16_t*>(to), elements);
    } else if constexpr (kSize % 8 == 0) {
      // No cache hint: with one, ptxas 13.0 makes an illegal instruction for some sizes.
      asm volatile(
          "{.reg .pred none; setp.eq.s32 none, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, "
          "none;}" ::"r"(shared_address(to)),
          "l"(from), "r"(count)
          : "memory");
    } else {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                   "l"(from), "r"(2 * count)
                   : "memory");
    }
  }

  template <int kRows>
  static __device__ __forceinline__ void fetch_rows(unsigned char* tile, const math::Heads& heads,
                                                    const uint16_t* head, int first, int end) {
    first += first_row();
    const uint16_t* from =
        head + first * heads.row_stride + column() * (kAligned ? 1 : heads.column_stride);
#pragma unroll(kAligned ? 32 : 2)
    for (int turn = 0; turn < kRows / kStep; ++turn, from += kStep * heads.row_stride)
      fetch(tile, turn, settled(from), heads.column_stride, turn * kStep < end - first);
  }
};

inline __device__ void end_fetch() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int kWarps>
__device__ __forceinline__ void sync_task() {
  kWarps == 1 ? __syncwarp() : __syncthreads();
}

// Waits until the whole task has all but its latest fetch.
template <int kWarps>
__device__ __forceinline__ void await_earlier_fetch() {
  asm volatile("cp.async.wait_group 1;" ::: "memory");
  sync_task<kWarps>();
}

// Four matrices of 8 by 8, whose 32 rows the lanes point at.
inline __device__ uint4 load_matrices(unsigned row) {
  uint4 pairs;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(pairs.x), "=r"(pairs.y), "=r"(pairs.z), "=r"(pairs.w)
               : "r"(row));
  return pairs;
}

inline __device__ uint4 load_transposed_matrices(unsigned row) {
  uint4 pairs;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(pairs.x), "=r"(pairs.y), "=r"(pairs.z), "=r"(pairs.w)
               : "r"(row));
  return pairs;
}

// Adds the product of two matrices of 16 by 16 to eight sums.
template <class Format>
__device__ __forceinline__ void multiply_squares(float* sums, uint4 a, uint4 b) {
  auto* const runs = reinterpret_cast<float(*)[4]>(sums);
  multiply_fragments<Format>(runs[0], {a.x, a.z}, {a.y, a.w}, {b.x, b.y});
  multiply_fragments<Format>(runs[1], {a.x, a.z}, {a.y, a.w}, {b.z, b.w});
}

template <class Format, class Mask, int kWarps, int kHeadSize, int kValueSize, bool kAligned>
__global__ void __launch_bounds__(128) mma_attention(const c10::cuda::LaunchContext context,
                                                     const __grid_constant__ AttentionArgs args) {
  constexpr MmaShape kShape{kWarps, kHeadSize, kValueSize};
  constexpr int kThreads = 32 * kWarps;
  constexpr int kRows = kShape.rows();
  constexpr int kKeys = kShape.keys();
  constexpr int kKeyPitch = kShape.key_pitch();
  constexpr int kValuePitch = kShape.value_pitch();
  using Rows = RowPair<Format, Mask, kKeys>;

  extern __shared__ __align__(16) unsigned char of_block[];
  // Through a shuffle, the compiler knows that a warp does not diverge on it.
  const int task_in_block = kWarps == 1 ? __shfl_sync(~0U, threadIdx.y, 0) : 0;
  unsigned char* const shared = of_block + (task_in_block * kShape.shared_bytes());
  unsigned char* const keys = shared + kRows * kKeyPitch;
  unsigned char* const values = keys + kKeys * kKeyPitch;
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  const unsigned own_query =
      shared_address(shared) + (16 * warp + lane % 16) * kKeyPitch + lane / 16 * 16;
  const unsigned own_key =
      shared_address(keys) + (lane / 16 * 8 + lane % 8) * kKeyPitch + lane / 8 % 2 * 16;
  const unsigned own_value = shared_address(values) + lane % 16 * kValuePitch + lane / 16 * 16;

  context.begin();
  context.release_dependents();
  const typename Rows::Task task(args, blockIdx.x * blockDim.y + task_in_block);
  Rows rows(args, task, warp);

  using Keys = RowFetcher<kThreads, kKeyPitch, kHeadSize, kAligned>;
  using Values = RowFetcher<kThreads, kValuePitch, kValueSize, kAligned>;
  const auto* const key_head =
      args.key.row<const uint16_t>(task.batch, task.first_head(args) / args.key_group);
  const auto* const value_head =
      args.value.row<const uint16_t>(task.batch, task.first_head(args) / args.value_group);
#pragma unroll 1
  for (int turn = 0; task.steps > 0 && turn < kRows / Keys::kStep; ++turn) {
    const QueryRow at = task.row(args, Keys::first_row() + turn * Keys::kStep);
    const int64_t stride = args.query.column_stride;
    Keys::fetch(
        shared, turn,
        args.query.row<const uint16_t>(task.batch, at.head, at.query) + Keys::column() * stride,
        stride, true);
  }

  // Each round uses one tile, and fetches the next one's keys and values as soon as there is room.
  float sums[kShape.columns() / 2] = {};
  KeyTile tile{};
  for (int step = -1; step < task.steps; ++step) {
    const bool fetches = step + 1 < task.steps;
    const KeyTile next = fetches ? task.keys(step + 1) : tile;
    typename Rows::Scores scores = {};
    if (step >= 0) {
      await_earlier_fetch<kWarps>();
#pragma unroll
      for (int depth = 0; depth < kShape.depth(); depth += 16) {
        const uint4 query = load_matrices(own_query + 2 * depth);
#pragma unroll
        for (int key = 0; key < kKeys; key += 16) {
          multiply_squares<Format>(scores + key / 2, query,
                                   load_matrices(own_key + key * kKeyPitch + 2 * depth));
        }
      }
      sync_task<kWarps>();
    }
    if (fetches) Keys::template fetch_rows<kKeys>(keys, args.key, key_head, next.first, args.keys);
    end_fetch();

    if (step >= 0) {
      typename Rows::Weights weights;
      rows.weigh(scores, tile);
      rows.rescale(sums);
      Rows::pack(scores, weights);
      await_earlier_fetch<kWarps>();
#pragma unroll
      for (int key = 0; key < kKeys; key += 16) {
#pragma unroll
        for (int column = 0; column < kValueSize; column += 16) {
          multiply_squares<Format>(
              sums + column / 2, weights[key / 16],
              load_transposed_matrices(own_value + key * kValuePitch + 2 * column));
        }
      }
      sync_task<kWarps>();
    }
    if (fetches)
      Values::template fetch_rows<kKeys>(values, args.value, value_head, next.first, args.keys);
    end_fetch();
    tile = next;
  }
  if constexpr (kWarps == 1) {
    rows.template finish<kValueSize>(sums, reinterpret_cast<float*>(shared));
    if (args.splits > 1 && args.partials == nullptr)
      merge_in_cluster<Format, kValueSize, kShape.shared_bytes()>(args, task, task.split, of_block);
  } else {
    rows.template finish<kValueSize>(sums);
  }
}

}  // namespace at::inline sconce::native::cuda
