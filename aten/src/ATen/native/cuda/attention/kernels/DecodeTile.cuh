#pragma once

#include <ATen/native/cuda/attention/kernels/DecodeArgs.h>
#include <ATen/native/cuda/common/kernels/CachePolicy.cuh>
#include <ATen/native/cuda/common/kernels/Packed16.cuh>

// One warp's attention of up to eight heads to tiles of 16 keys, which go from memory straight into
// the tensor cores' registers. Features may be summed, and come out, in any order, so 16 bytes of a
// row serve as a thread's fragments as they come.
namespace at::inline sconce::native::cuda {

template <int kSize>
struct DecodeTile {
  static __device__ int eighth() { return threadIdx.x % 32 / 4; }
  static __device__ int quarter() { return threadIdx.x % 4; }

  uint4 keys[2][kSize / 32];
  uint4 values[4][kSize / 64];

  // Calls `key` and `value` with each of the thread's vectors, its key, and its place in the row.
  // Keys past the end repeat the last.
  template <class Key, class Value>
  __device__ __forceinline__ void for_each(int tile, int count, Key key, Value value) {
#pragma unroll
    for (int i = 0; i < 2 * kSize / 32; ++i) {
      key(keys[i % 2][i / 2], min(kDecodeKeys * tile + 8 * (i % 2) + eighth(), count - 1),
          i / 2 * 4 + quarter());
    }
#pragma unroll
    for (int i = 0; i < 4 * kSize / 64; ++i) {
      value(values[i % 4][i / 4],
            min(kDecodeKeys * tile + i % 4 / 2 * 8 + 2 * quarter() + i % 2, count - 1),
            i / 4 * 8 + eighth());
    }
  }
};

// A thread has the scores of head eighth(), and the sums of heads 2 * quarter() and the next.
template <class Format, int kSize>
class DecodeSoftmax {
  using Tile = DecodeTile<kSize>;

 public:
  // `query` is the thread's own head, and `shown` has a bit for each key.
  __device__ __forceinline__ void add(const Tile& tile, const uint4* query, unsigned shown,
                                      float exponent) {
    float products[2][4] = {};
#pragma unroll
    for (int i = 0; i < kSize / 32; ++i) {
      const uint4 q = query[4 * i + Tile::quarter()];
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const uint4 k = tile.keys[half][i];
        multiply_fragments<Format>(products[half], {q.x, q.y}, {}, {k.x, k.y});
        multiply_fragments<Format>(products[half], {q.z, q.w}, {}, {k.z, k.w});
      }
    }
    float scores[4];
    float peak = peak_;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const bool is_shown = (shown >> 2 * Tile::quarter() & 1 << (i / 2 * 8 + i % 2)) != 0;
      scores[i] = is_shown ? products[i / 2][i % 2] * exponent : -math::infinity<float>();
      peak = fmaxf(peak, scores[i]);
    }
    peak = fmaxf(peak, __shfl_xor_sync(~0U, peak, 1));
    peak = fmaxf(peak, __shfl_xor_sync(~0U, peak, 2));
    const float shift = peak == -math::infinity<float>() ? 0 : peak;
    const float factor = math::quick_exp2(peak_ - shift);
    peak_ = peak;
    total_ *= factor;
#pragma unroll
    for (float& score : scores) total_ += score = math::quick_exp2(score - shift);

    const uint2 weights{Format::pack(scores[0], scores[1]), Format::pack(scores[2], scores[3])};
    const float factors[] = {__shfl_sync(~0U, factor, 8 * Tile::quarter()),
                             __shfl_sync(~0U, factor, 8 * Tile::quarter() + 4)};
#pragma unroll
    for (int pair = 0; pair < kSize / 16; ++pair) {
      // A word has two features of one key, and a fragment one feature of two.
      const auto word = [&](int key) {
        const uint4 v = tile.values[key][pair / 4];
        return pair % 4 == 0 ? v.x : pair % 4 == 1 ? v.y : pair % 4 == 2 ? v.z : v.w;
      };
      const auto feature = [&](unsigned bytes) {
        return uint2{__byte_perm(word(0), word(1), bytes), __byte_perm(word(2), word(3), bytes)};
      };
#pragma unroll
      for (int i = 0; i < 4; ++i) sums_[pair][i] *= factors[i % 2];
      multiply_fragments<Format>(sums_[pair], feature(0x5410), feature(0x7632), weights);
    }
  }

  // Into a row of decode_row_vectors() for each head.
  __device__ __forceinline__ void store(float4* rows, int heads) const {
    constexpr int kRow = decode_row_vectors(kSize);
    float total = total_ + __shfl_xor_sync(~0U, total_, 1);
    total += __shfl_xor_sync(~0U, total, 2);
    if (Tile::quarter() == 0 && Tile::eighth() < heads)
      rows[Tile::eighth() * kRow + kRow - 1] = {peak_, total, 0, 0};
#pragma unroll
    for (int i = 0; i < kSize / 16; ++i) {
      const int side = i % 2;
      const int head = 2 * Tile::quarter() + side;
      const float(&a)[4] = sums_[i - side];
      const float(&b)[4] = sums_[i - side + 1];
      if (head < heads) {
        rows[head * kRow + i / 4 * 16 + 2 * Tile::eighth() + i / 2 % 2] = {a[side], a[2 + side],
                                                                           b[side], b[2 + side]};
      }
    }
  }

 private:
  float sums_[kSize / 16][4] = {};
  float peak_ = -math::infinity<float>();
  float total_ = 0;
};

}  // namespace at::inline sconce::native::cuda
