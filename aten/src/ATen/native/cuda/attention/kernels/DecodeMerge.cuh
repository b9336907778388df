#pragma once

#include <ATen/native/cuda/attention/kernels/DecodeArgs.h>
#include <ATen/native/cuda/common/kernels/Send.cuh>

namespace at::inline sconce::native::cuda {

// Each block of a cluster merges its warps' sums, and the first block merges those and stores them.
// Every thread makes each call.
template <class Format, int kSize>
class DecodeMerge {
 public:
  __device__ DecodeMerge(float4* rows, int heads, Barrier delivered)
      : rows_(rows), heads_(heads), delivered_(delivered) {
    if (threadIdx.x == 0) {
      delivered_.init(1);
      delivered_.arrive_expecting(gridDim.x * heads_ * kRow * sizeof(float4));
    }
    cluster::arrive_with_barriers(threadIdx.x == 0);
  }

  __device__ float4* rows_of(int warp) const { return rows_ + warp * heads_ * kRow; }

  __device__ __forceinline__ void finish(const math::Attention& attention, int first_head) const {
    __syncthreads();
    cluster::wait();
    constexpr int kVectors = kSize / 4;
    float4* const inbox = rows_of(kDecodeWarps);
    const auto for_own_vectors = [&](auto visit) {
#pragma unroll 1
      for (int i = threadIdx.x; i < heads_ * kVectors; i += 32 * kDecodeWarps)
        visit(i / kVectors, i % kVectors);
    };
    const bool is_alone = gridDim.x == 1;
    if (!is_alone) {
      for_own_vectors([&](int head, int vector) {
        const Merged own = merged(rows_, kDecodeWarps, head, vector);
        float4* const row = inbox + (blockIdx.x * heads_ + head) * kRow;
        cluster::send(own.sums, 0, row + vector, delivered_);
        if (vector == 0)
          cluster::send(float4{own.peak, own.total, 0, 0}, 0, row + kVectors, delivered_);
      });
      if (blockIdx.x != 0) return;
      delivered_.wait(0);
    }
    for_own_vectors([&](int head, int vector) {
      const auto [sums, peak, total] =
          merged(is_alone ? rows_ : inbox, is_alone ? kDecodeWarps : gridDim.x, head, vector);
      const float share = total == 0 ? attention.rules.blind : __fdividef(1, total);
      reinterpret_cast<uint2*>(attention.out.row<unsigned short>(
          blockIdx.z, first_head + head))[vector] = {Format::pack(sums.x * share, sums.y * share),
                                                     Format::pack(sums.z * share, sums.w * share)};
    });
  }

 private:
  static constexpr int kRow = decode_row_vectors(kSize);

  struct Merged {
    float4 sums;
    float peak, total;
  };

  // One vector of a head, from `count` sets of rows, in a fixed order.
  __device__ __forceinline__ Merged merged(const float4* rows, int count, int head,
                                           int vector) const {
    static_assert(kDecodeWarps == kMostDecodeSplits);
    Merged parts[kDecodeWarps];
    Merged all{{}, -math::infinity<float>(), 0};
#pragma unroll
    for (int i = 0; i < kDecodeWarps; ++i) {
      const float4* const row = rows + (min(i, count - 1) * heads_ + head) * kRow;
      parts[i] = {row[vector], row[kRow - 1].x, row[kRow - 1].y};
      all.peak = fmaxf(all.peak, parts[i].peak);
    }
    const float shift = all.peak == -math::infinity<float>() ? 0 : all.peak;
#pragma unroll
    for (int i = 0; i < kDecodeWarps; ++i) {
      if (i >= count) break;
      const float weight = math::quick_exp2(parts[i].peak - shift);
      const float4 sums = parts[i].sums;
      all.sums = {fmaf(weight, sums.x, all.sums.x), fmaf(weight, sums.y, all.sums.y),
                  fmaf(weight, sums.z, all.sums.z), fmaf(weight, sums.w, all.sums.w)};
      all.total = fmaf(weight, parts[i].total, all.total);
    }
    return all;
  }

  float4* rows_;  // A set for each warp, and in the first block then one for each block.
  int heads_;
  Barrier delivered_;
};

}  // namespace at::inline sconce::native::cuda
