#pragma once

#include <ATen/math/Reducers.h>
#include <ATen/native/cuda/common/kernels/CachePolicy.cuh>
#include <ATen/native/cuda/common/kernels/Collective.cuh>
#include <ATen/native/cuda/common/kernels/NamedBarrier.cuh>
#include <ATen/native/cuda/matmul/kernels/StreamedGemmArgs.h>

namespace at::inline sconce::native::cuda {

// A product's whole input in shared memory, under its RMS norm if it has one. A *piece* is eight
// values, a lane's share of a chunk, and kPieces of them go with 16 bytes of the weight. The
// multiplying warps make each call.
template <typename Format, int kPieces, int kWarps>
class StagedInput {
 public:
  // Reads only the norm's weight, so it need not wait for the previous kernel.
  __device__ StagedInput(const StreamedGemmArgs& args, uint4* pieces, int warp)
      : args_(args), pieces_(pieces), warp_(warp) {
    if (args.norm_weight == nullptr) return;
    for_own_chunks(0, [&](int i, int /*row*/, int piece) {
      weights_[i] = load_if(has(piece), args.norm_weight + 8 * piece, Keep::Normally);
    });
  }

  // `squares` has room for a sum for each chunk.
  __device__ __forceinline__ void fill(float* squares) const {
    for (int first = 0; first < args_.rows * args_.chunks; first += kHeldChunks) {
      uint4 held[kHeld];
      for_own_chunks(first, [&](int i, int row, int piece) {
        held[i] = load_if(has(piece), args_.input + row * args_.depth + 8 * piece, Keep::Normally);
      });
      if (args_.norm_weight != nullptr) normalise(held, squares);
      for_own_chunks(first, [&](int i, int row, int piece) {
        if (has(piece)) pieces_[row * args_.input_pitch() + place_of(piece)] = held[i];
      });
    }
    meet();
  }

  // The pieces for a quarter's two runs of the weight's first line. They are 4 apart, in order.
  __device__ const uint4* of(int row, int quarter) const {
    return pieces_ + row * args_.input_pitch() + quarter;
  }

 private:
  static constexpr int kHeld = kHeldChunks / kWarps;

  static __device__ void meet() { sync_some<32 * kWarps>(1); }

  static __device__ unsigned place_of(unsigned piece) {
    constexpr unsigned kInQuarter = 2 * kPieces;
    return piece - piece % (4 * kInQuarter) + piece % kInQuarter * 4 + piece / kInQuarter % 4;
  }

  __device__ bool has(int piece) const { return piece < args_.depth / 8; }

  template <class Visit>
  __device__ __forceinline__ void for_own_chunks(int first, Visit visit) const {
#pragma unroll
    for (int i = 0; i < kHeld; ++i) {
      const int chunk = first + i * kWarps + warp_;
      if (chunk >= args_.rows * args_.chunks) break;
      // Exact, since both are small.
      const int row = static_cast<int>(__fdividef(chunk + 0.5F, args_.chunks));
      visit(i, row, (chunk - row * args_.chunks) * 32 + static_cast<int>(threadIdx.x % 32));
    }
  }

  __device__ __forceinline__ void normalise(uint4 (&held)[kHeld], float* squares) const {
    for_own_chunks(0, [&](int i, int /*row*/, int /*piece*/) {
      const unsigned pairs[] = {held[i].x, held[i].y, held[i].z, held[i].w};
      float2 sums{};
#pragma unroll
      for (const unsigned pair : pairs) {
        const float2 x = Format::unpack(pair);
        sums = {fmaf(x.x, x.x, sums.x), fmaf(x.y, x.y, sums.y)};
      }
      const float sum = merge_warp<math::Sum<float>>(sums.x + sums.y);
      if (threadIdx.x % 32 == 0) squares[i * kWarps + warp_] = sum;
    });
    meet();
    // Each lane works out one row's factor.
    const float* const of_row = squares + min(threadIdx.x % 32, args_.rows - 1) * args_.chunks;
    float sum = 0;
#pragma unroll 8
    for (int chunk = 0; chunk < args_.chunks; ++chunk) sum += of_row[chunk];
    const float own = rsqrtf(__fdividef(sum, static_cast<float>(args_.depth)) + args_.epsilon);
    for_own_chunks(0, [&](int i, int row, int /*piece*/) {
      const float factor = __shfl_sync(~0U, own, row);
      const auto scaled = [&](unsigned pair, unsigned weights) {
        constexpr unsigned kMinusZero = 0x80008000;
        const float2 x = Format::unpack(pair);
        return Format::fma(Format::pack(x.x * factor, x.y * factor), weights, kMinusZero);
      };
      const uint4 x = held[i];
      const uint4 w = weights_[i];
      held[i] = {scaled(x.x, w.x), scaled(x.y, w.y), scaled(x.z, w.z), scaled(x.w, w.w)};
    });
  }

  const StreamedGemmArgs& args_;
  uint4* pieces_;
  int warp_;
  uint4 weights_[kHeld];
};

}  // namespace at::inline sconce::native::cuda
