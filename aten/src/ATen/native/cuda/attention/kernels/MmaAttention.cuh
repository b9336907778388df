#pragma once

// Attention on mma.sync, for 16-bit operands in any strides. With one warp to a block and many
// splits it is the kernel for decoding, which only has to keep enough loads in flight.

#include <ATen/native/cuda/attention/kernels/RowPair.cuh>
#include <ATen/native/cuda/common/kernels/SharedAddress.cuh>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

// Starts to fill a tile in shared memory with rows of kSize elements, and zeros around them.
// `row_at` gives null for a row that is not there.
template <int kThreads, int kRows, int kPitch, int kSize, bool kAligned, class RowAt>
__device__ __forceinline__ void fetch_rows(unsigned char* tile, const math::Heads& heads,
                                           RowAt row_at) {
  constexpr int kCells = kPitch / 16 - 1;
#pragma unroll(kAligned ? 16 : 2)
  for (int first = 0; first < kRows * kCells; first += kThreads) {
    const unsigned cell = first + threadIdx.x % kThreads;
    if (kRows * kCells % kThreads != 0 && cell >= kRows * kCells) break;
    const int column = cell % kCells * 8;
    const uint16_t* const row = row_at(cell / kCells);
    const int count = row == nullptr ? 0 : max(min(kSize - column, 8), 0);
    unsigned char* const to = tile + cell / kCells * kPitch + column * 2;
    if constexpr (kAligned) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                   "l"(count > 0 ? row + column : heads.data), "r"(2 * count)
                   : "memory");
    } else {
      Vector<uint16_t, 8> elements;
#pragma unroll
      for (int i = 0; i < 8; ++i)
        elements[i] = i < count ? row[(column + i) * heads.column_stride] : 0;
      store_vector(reinterpret_cast<uint16_t*>(to), elements);
    }
  }
}

inline __device__ void end_fetch() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits until the whole block has all but its latest fetch.
inline __device__ void await_earlier_fetch() {
  asm volatile("cp.async.wait_group 1;" ::: "memory");
  __syncthreads();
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
__global__ void __launch_bounds__(32 * kWarps)
    mma_attention(const c10::cuda::LaunchContext context,
                  const __grid_constant__ AttentionArgs args) {
  constexpr MmaShape kShape{kWarps, kHeadSize, kValueSize};
  constexpr int kThreads = 32 * kWarps;
  constexpr int kRows = kShape.rows();
  constexpr int kKeys = kShape.keys();
  constexpr int kKeyPitch = kShape.key_pitch();
  constexpr int kValuePitch = kShape.value_pitch();
  using Rows = RowPair<Format, Mask, kKeys>;

  extern __shared__ __align__(16) unsigned char shared[];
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
  const typename Rows::Task task(args, blockIdx.x);
  Rows rows(args, task, warp);

  const auto rows_of = [&](const math::Heads& heads, int group) {
    const auto* const head = heads.row<const uint16_t>(task.batch, task.first_head(args) / group);
    return [&args, &heads, head](int first) {
      return [&args, stride = heads.row_stride, start = head + first * heads.row_stride,
              first](int row) { return first + row < args.keys ? start + row * stride : nullptr; };
    };
  };
  const auto keys_from = rows_of(args.key, args.key_group);
  const auto values_from = rows_of(args.value, args.value_group);
  if (task.steps > 0) {
    fetch_rows<kThreads, kRows, kKeyPitch, kHeadSize, kAligned>(shared, args.query, [&](int row) {
      const QueryRow at = task.row(args, row);
      return args.query.row<const uint16_t>(task.batch, at.head, at.query);
    });
  }

  // Each round uses one tile, and fetches the next one's keys and values as soon as there is room.
  float sums[kShape.columns() / 2] = {};
  KeyTile tile{};
  for (int step = -1; step < task.steps; ++step) {
    const bool fetches = step + 1 < task.steps;
    const KeyTile next = fetches ? task.keys(step + 1) : tile;
    typename Rows::Scores scores = {};
    if (step >= 0) {
      await_earlier_fetch();
#pragma unroll
      for (int depth = 0; depth < kShape.depth(); depth += 16) {
        const uint4 query = load_matrices(own_query + 2 * depth);
#pragma unroll
        for (int key = 0; key < kKeys; key += 16) {
          multiply_squares<Format>(scores + key / 2, query,
                                   load_matrices(own_key + key * kKeyPitch + 2 * depth));
        }
      }
      __syncthreads();
    }
    if (fetches) {
      fetch_rows<kThreads, kKeys, kKeyPitch, kHeadSize, kAligned>(keys, args.key,
                                                                  keys_from(next.first));
    }
    end_fetch();

    if (step >= 0) {
      typename Rows::Weights weights;
      rows.weigh(scores, tile);
      rows.rescale(sums);
      Rows::pack(scores, weights);
      await_earlier_fetch();
#pragma unroll
      for (int key = 0; key < kKeys; key += 16) {
#pragma unroll
        for (int column = 0; column < kValueSize; column += 16) {
          multiply_squares<Format>(
              sums + column / 2, weights[key / 16],
              load_transposed_matrices(own_value + key * kValuePitch + 2 * column));
        }
      }
      __syncthreads();
    }
    if (fetches) {
      fetch_rows<kThreads, kKeys, kValuePitch, kValueSize, kAligned>(values, args.value,
                                                                     values_from(next.first));
    }
    end_fetch();
    tile = next;
  }
  rows.template finish<kValueSize>(sums);
}

}  // namespace at::inline sconce::native::cuda
