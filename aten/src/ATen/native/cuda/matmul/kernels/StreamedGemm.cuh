#pragma once

#include <ATen/native/cuda/matmul/kernels/ProjectionRing.cuh>
#include <ATen/native/cuda/matmul/kernels/QuantizedRun.cuh>
#include <ATen/native/cuda/matmul/kernels/StagedInput.cuh>
#include <ATen/native/cuda/matmul/kernels/StreamedResults.cuh>
#include <c10/cuda/detail/LaunchContext.h>

// A decoder's product of a few rows, on Hopper. It takes as long as reading the weights, so the aim
// is that memory never idles. One thread keeps a ring of stages full, and starts before the
// previous kernel has ended; 8 or 16 warps share each stage's depth; two more add up their sums and
// store them. As in SkinnyGemm.cuh, 16 bytes of a row serve as a thread's fragments as they come.
namespace at::inline sconce::native::cuda {

template <typename Activation, typename Format, int kBits, bool kStaged, int kStageLines,
          int kWarps>
class StreamedGemm {
 public:
  __device__ StreamedGemm(const StreamedGemmArgs& args, unsigned char* shared)
      : results(args, shared),
        args_(args),
        shared_(shared),
        staged_(results.next_barrier()),
        full_(staged_[1]),
        empty_(full_[kMostStages]) {}

  const StreamedResults<Activation, Format, kBits, kWarps> results;

  __device__ __forceinline__ void prepare(int lane) const {
    if (lane == 0) {
      tma::prefetch_map(args_.weight_map);
      if (kBits == 4) tma::prefetch_map(args_.scale_map);
      if (!kStaged) tma::prefetch_map(args_.input_map);
      results.prepare();
      staged_.init(1);
    }
    if (lane < args_.stages) {
      full_[lane].init(1);
      empty_[lane].init(kWarps);
    }
    publish_shared();
  }

  __device__ __forceinline__ void load(const c10::cuda::LaunchContext& context) const {
    RingCursor ahead = start();
    for (int i = 0; i < args_.early_stages && ahead.is_within(args_); ++i, advance(ahead))
      load_weights(ahead);
    context.begin();
    context.release_dependents();
    // In 4 bits the arithmetic is the limit, so the input's loads must not queue behind the ring's.
    if constexpr (kStaged && kBits == 4) staged_.wait(0);
    RingCursor early = start();
    for (int i = 0; !kStaged && i < args_.early_stages && early.is_within(args_);
         ++i, advance(early))
      load_input(early);
    keep_ring_full(args_, full_, empty_, ahead, [&](RingCursor& cursor) {
      load_weights(cursor);
      load_input(cursor);
      advance(cursor);
    });
  }

  __device__ __forceinline__ void multiply(const c10::cuda::LaunchContext& context,
                                           int warp) const {
    const StagedInput<Format, kPieces, kWarps> staged(
        args_, reinterpret_cast<uint4*>(shared_ + args_.input_offset()), warp);
    // Rows past the end repeat the last one, and are dropped when storing.
    const uint4* const input = staged.of(min(eighth(), args_.rows - 1), quarter());
    context.begin();
    context.release_dependents();
    if constexpr (kStaged) {
      staged.fill(reinterpret_cast<float*>(shared_ + args_.partials_offset()));
      if (threadIdx.x == 0) staged_.arrive();
    }

    RingCursor now = start();
    for (int turn = 0; now.is_within(args_); ++turn) {
      // Two sets, so that no product waits for the one before it.
      float sums[2][4] = {};
      do {
        multiply_stage(now, warp, input, sums);
        advance(now);
      } while (now.step != 0);
      results.deliver(sums, warp, turn);
    }
  }

 private:
  using Run = QuantizedRun<Format, kBits>;
  static constexpr int kPieces = Run::kValues / 8;
  static constexpr int kWeightBytes = kStageLines * kSliceBytes;
  static constexpr int kInputBytes =
      kStageLines * kPieces * kMostStreamedRows * kLineBytes;  // For a step.

  static __device__ int eighth() { return threadIdx.x % 32 / 4; }
  static __device__ int quarter() { return threadIdx.x % 4; }

  static __device__ void arrive_as_warp(Barrier barrier) {
    __syncwarp();
    if (threadIdx.x % 32 == 0) barrier.arrive();
  }

  static __device__ RingCursor start() { return {static_cast<int>(blockIdx.x), 0}; }
  __device__ void advance(RingCursor& cursor) const {
    cursor.advance(args_, 0, args_.steps, gridDim.x);
  }

  __device__ unsigned char* stage_of(const RingCursor& cursor) const {
    return shared_ + cursor.stage * args_.stage_bytes;
  }

  __device__ unsigned char* input_of(const RingCursor& cursor) const {
    return shared_ + args_.input_offset() +
           (args_.keeps_input ? cursor.step : cursor.stage) * kInputBytes;
  }

  __device__ bool brings_input(const RingCursor& cursor) const {
    return !kStaged && (!args_.keeps_input || cursor.tile == blockIdx.x);
  }

  __device__ __forceinline__ void load_weights(const RingCursor& cursor) const {
    const Barrier full = full_[cursor.stage];
    const unsigned stage = shared_address(stage_of(cursor));
    const int row = cursor.tile * args_.tile_columns();
    const int line = cursor.step * kStageLines;
    full.arrive_expecting(args_.stage_bytes + (brings_input(cursor) ? kInputBytes : 0));
    tma::load(stage, full, args_.weight_map, int4{0, row, 0, line}, Keep::Briefly);
    if constexpr (kBits == 4) {
      int first = 2 * (8 * line >> args_.group_shift);
#pragma unroll 1
      for (int at = kWeightBytes; at < args_.stage_bytes;
           at += kSliceBytes, first += kLineBytes / 2)
        tma::load(stage + at, full, args_.scale_map, first, row, 0, Keep::Briefly);
    }
  }

  __device__ __forceinline__ void load_input(const RingCursor& cursor) const {
    if (!brings_input(cursor)) return;
    tma::load(shared_address(input_of(cursor)), full_[cursor.stage], args_.input_map, 0, 0,
              cursor.step * kStageLines * kPieces);
  }

  __device__ __forceinline__ void multiply_stage(const RingCursor& now, int warp,
                                                 const uint4* input, float (&sums)[2][4]) const {
    // A quarter of a warp has two runs of each of the warp's lines.
    constexpr int kRuns = 2 * kStageLines / kWarps;
    const auto line_of = [&](int i) { return warp + i / 2 * kWarps; };
    const auto run_of = [&](int i) { return 2 * quarter() + i % 2; };
    // The copy engine has swizzled each line's runs by its row.
    const auto run_at = [&](const unsigned char* slice, int octet, int run) {
      return reinterpret_cast<const uint4*>(slice)[(8 * octet + eighth()) * 8 + (run ^ eighth())];
    };
    const auto brought = [&](int i) {
      const int piece = run_of(i / kPieces) * kPieces + i % kPieces;
      const int line = line_of(i / kPieces) * kPieces + piece / 8;
      return run_at(input_of(now) + line * kMostStreamedRows * kLineBytes, 0, piece % 8);
    };
    const auto scales_at = [&](int half, int i) {
      const unsigned group = (8 * line_of(i) + run_of(i)) >> args_.group_shift;
      const auto* const slice = reinterpret_cast<const unsigned*>(stage_of(now) + kWeightBytes +
                                                                  group / 32 * kSliceBytes);
      return slice[(8 * half + eighth()) * 32 + (group % 32 ^ 4 * eighth())];
    };

    Run weights[kRuns][2];
    full_[now.stage].wait(now.round);
#pragma unroll
    for (int i = 0; i < kRuns; ++i) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        weights[i][half] = {run_at(stage_of(now) + line_of(i) * kSliceBytes, half, run_of(i)),
                            kBits == 4 ? scales_at(half, i) : 0};
      }
    }
    if constexpr (kStaged) arrive_as_warp(empty_[now.stage]);

#pragma unroll
    for (int i = 0; i < kRuns * kPieces; ++i) {
      const int line = now.step * kStageLines + line_of(i / kPieces);
      if (i % (2 * kPieces) == 0 && line >= args_.lines) break;
      const auto& [upper, lower] = weights[i / kPieces];
      const int four = i % kPieces * 2;
      const uint4 x = kStaged ? input[line * 8 * kPieces + 4 * (i % (2 * kPieces))] : brought(i);
      multiply_fragments<Format>(sums[0], upper.four(four), lower.four(four), {x.x, x.y});
      multiply_fragments<Format>(sums[1], upper.four(four + 1), lower.four(four + 1), {x.z, x.w});
    }
    if constexpr (!kStaged) arrive_as_warp(empty_[now.stage]);
  }

  const StreamedGemmArgs& args_;
  unsigned char* shared_;
  Barrier staged_;
  Barrier full_, empty_;  // One for each stage.
};

template <typename Activation, typename Format, int kBits, bool kStaged, int kStageLines,
          int kWarps>
__global__ void __maxnreg__(kWarps == 8 ? 112 : 80)
    streamed_gemm(const c10::cuda::LaunchContext context,
                  const __grid_constant__ StreamedGemmArgs args) {
  extern __shared__ __align__(1024) unsigned char shared[];
  const StreamedGemm<Activation, Format, kBits, kStaged, kStageLines, kWarps> product(args, shared);
  // Through a shuffle, the compiler knows that a warp does not diverge on it.
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  const bool loads = warp == kWarps + kFinishingWarps;
  if (loads) product.prepare(threadIdx.x % 32);
  __syncthreads();
  if (warp < kWarps) {
    product.multiply(context, warp);
  } else if (!loads) {
    product.results.finish(context, threadIdx.x - 32 * kWarps);
  } else if (threadIdx.x % 32 == 0) {
    product.load(context);
  }
}

}  // namespace at::inline sconce::native::cuda
