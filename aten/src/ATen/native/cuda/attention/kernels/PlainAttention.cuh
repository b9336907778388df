#pragma once

// Attention without tensor cores: for float and double, and for heads of any size.

#include <ATen/native/cuda/attention/kernels/AttentionTask.cuh>
#include <ATen/native/cuda/common/kernels/Vector.cuh>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

// Fills a block in shared memory from `read(row, column)`, with all loads in flight at once.
template <int kRows, int kColumns, int kRowPitch, int kColumnPitch, class Sum, class Read>
__device__ __forceinline__ void stage_block(Sum* block, Read read) {
  constexpr int kStep = PlainShape::kThreads / kColumns;
  const int row = threadIdx.x / kColumns;
  const int column = threadIdx.x % kColumns;
  Sum elements[kRows / kStep];
#pragma unroll
  for (int i = 0; i < kRows / kStep; ++i) elements[i] = read(row + i * kStep, column);
#pragma unroll
  for (int i = 0; i < kRows / kStep; ++i) {
    block[(row + i * kStep) * kRowPitch + column * kColumnPitch] = elements[i];
  }
}

// Adds kDepth outer products, of a thread's kRows terms of `a` and its kRuns runs of four of `b`.
template <int kPitchB, int kRows, int kRuns, class Sum>
__device__ __forceinline__ void add_outer_products(Vector<Sum, 4> (&sums)[kRows][kRuns],
                                                   const Sum* a, const Sum* b) {
#pragma unroll 8
  for (int depth = 0; depth < PlainShape::kDepth; ++depth) {
    const auto left = load_vector<kRows>(a + depth * PlainShape::kPitch + threadIdx.x / 16 * kRows);
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      const auto right = load_vector<4>(b + depth * kPitchB + run * 64 + threadIdx.x % 16 * 4);
#pragma unroll
      for (int i = 0; i < kRows * 4; ++i) sums[i / 4][run][i % 4] += left[i / 4] * right[i % 4];
    }
  }
}

// blockIdx.y picks kColumns features of the values. Sixteen threads share each row.
template <class T, class Mask, int kRows, int kColumns>
__global__ void __launch_bounds__(PlainShape::kThreads, sizeof(T) < 8 ? 2 : 1)
    plain_attention(const c10::cuda::LaunchContext context,
                    const __grid_constant__ AttentionArgs args) {
  using Sum = math::opmath_t<T>;
  constexpr int kKeys = PlainShape::kKeys;
  constexpr int kDepth = PlainShape::kDepth;
  constexpr int kPitch = PlainShape::kPitch;
  constexpr int kOwnRows = kRows / 16;
  static_assert(kColumns <= 2 * kPitch, "the values take the place of the queries and keys");
  const Sum hidden = -math::infinity<Sum>();

  extern __shared__ __align__(16) unsigned char shared[];
  Sum* const queries = reinterpret_cast<Sum*>(shared);
  Sum* const keys = queries + kDepth * kPitch;
  Sum* const values = queries;
  Sum* const weights = keys + kDepth * kPitch;
  __shared__ const T* query_rows[kRows];

  context.begin();
  context.release_dependents();
  const AttentionTask<Mask, kKeys> task(args, blockIdx.x);
  if (threadIdx.x < kRows) {
    const QueryRow at = task.row(args, threadIdx.x);
    query_rows[threadIdx.x] = args.query.row<const T>(task.batch, at.head, at.query);
  }
  const T* const key_head =
      args.key.row<const T>(task.batch, task.first_head(args) / args.key_group);
  const T* const value_head =
      args.value.row<const T>(task.batch, task.first_head(args) / args.value_group);
  const auto element = [&](const T* head, const math::Heads& heads, int key, int column, int size) {
    return key < args.keys && column < size
               ? math::cast<Sum>(head[key * heads.row_stride + column * heads.column_stride])
               : Sum(0);
  };
  const int first_row = threadIdx.x / 16 * kOwnRows;
  const int own_column = threadIdx.x % 16 * 4;
  const int first_column = blockIdx.y * kColumns;

  Vector<Sum, 4> sums[kOwnRows][kColumns / 64] = {};
  Sum totals[kOwnRows] = {};
  Sum peaks[kOwnRows];
  for (Sum& peak : peaks) peak = hidden;
  __syncthreads();

  for (int step = 0; step < task.steps; ++step) {
    const KeyTile tile = task.keys(step);
    Vector<Sum, 4> scores[kOwnRows][1] = {};
    for (int depth = 0; depth < args.head_size; depth += kDepth) {
      stage_block<kKeys, kDepth, 1, kPitch>(keys, [&](int key, int column) {
        return element(key_head, args.key, tile.first + key, depth + column, args.head_size);
      });
      stage_block<kRows, kDepth, 1, kPitch>(queries, [&](int row, int column) {
        return element(query_rows[row], args.query, 0, depth + column, args.head_size);
      });
      __syncthreads();
      add_outer_products<kPitch>(scores, queries, keys);
      __syncthreads();
    }

#pragma unroll
    for (int row = 0; row < kOwnRows; ++row) {
      const QueryRow at = task.row(args, first_row + row);
      Sum peak = peaks[row];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int key = tile.first + own_column + i;
        Sum bias = key < args.key_limit(at.query) ? 0 : hidden;
        if constexpr (!math::is_same<Mask, NoMask>) {
          if (tile.reads_mask && bias == 0) {
            bias = math::mask_bias<Sum>(args.mask.row<const Mask>(
                task.batch, at.head, at.query)[key * args.mask.column_stride]);
          }
        }
        scores[row][0][i] =
            math::biased(scores[row][0][i] * static_cast<Sum>(args.scale), bias,
                         key < args.key_limit(at.query) ? Sum(args.rules.replacing) : hidden);
        peak = fmax(peak, scores[row][0][i]);
      }
#pragma unroll
      for (int lanes = 8; lanes > 0; lanes /= 2)
        peak = fmax(peak, __shfl_xor_sync(~0U, peak, lanes));
      const Sum shift = peak == hidden ? 0 : peak;
      const Sum factor = math::quick_exp(peaks[row] - shift);
      peaks[row] = peak;
      totals[row] *= factor;
#pragma unroll
      for (int i = 0; i < kColumns / 16; ++i) sums[row][i / 4][i % 4] *= factor;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const Sum weight = math::quick_exp(scores[row][0][i] - shift);
        totals[row] += weight;
        weights[(own_column + i) * kPitch + first_row + row] = weight;
      }
    }

    for (int first = 0; first < kKeys; first += kDepth) {
      stage_block<kDepth, kColumns, kColumns, 1>(values, [&](int key, int column) {
        return element(value_head, args.value, tile.first + first + key, first_column + column,
                       args.value_size);
      });
      __syncthreads();
      add_outer_products<kColumns>(sums, weights + first * kPitch, values);
      __syncthreads();
    }
  }

#pragma unroll
  for (int row = 0; row < kOwnRows; ++row) {
    Sum total = totals[row];
#pragma unroll
    for (int lanes = 8; lanes > 0; lanes /= 2) total += __shfl_xor_sync(~0U, total, lanes);
    if (!task.has(args, first_row + row)) continue;
    const QueryRow at = task.row(args, first_row + row);
    T* const out = args.out.row<T>(task.batch, at.head, at.query);
    Sum* const partial = partial_of<Sum>(args, task.batch, at.head, at.query, task.split);
    const Sum share = total == 0 ? args.rules.blind : 1 / total;
#pragma unroll
    for (int i = 0; i < kColumns / 16; ++i) {
      const int column = first_column + i / 4 * 64 + own_column + i % 4;
      if (column >= args.value_size) continue;
      if (args.splits == 1) {
        out[column] = math::cast<T>(sums[row][i / 4][i % 4] * share);
      } else {
        partial[column] = sums[row][i / 4][i % 4];
      }
    }
    if (args.splits > 1 && first_column + own_column == 0) {
      partial[args.value_size] = peaks[row];
      partial[args.value_size + 1] = total;
    }
  }
}

}  // namespace at::inline sconce::native::cuda
