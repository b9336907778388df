#pragma once

#include <ATen/native/cuda/common/kernels/Packed16.cuh>
#include <ATen/native/cuda/common/kernels/Tma.cuh>
#include <ATen/native/cuda/matmul/kernels/HopperArgs.h>
#include <ATen/native/cuda/matmul/kernels/Wgmma.cuh>

namespace at::inline sconce::native::cuda {

inline __device__ void sync_warpgroup(int group) {
  asm volatile("bar.sync %0, %1;" ::"r"(group + 1), "n"(kGroupThreads) : "memory");
}

// A ring of stages in shared memory, each one step of an input tile and of a weight tile. One
// thread fills them and warpgroups multiply them. Every thread keeps its own position in the ring.
template <int kRows, int kColumns, int kStages>
class Pipeline {
 public:
  static constexpr int kBarriers = 2 * kStages;

  __device__ Pipeline(unsigned stages, Barrier barriers)
      : stages_(stages), full_(barriers), empty_(barriers[kStages]) {}

  __device__ void init(int warpgroups_per_stage) const {
    for (int stage = 0; stage < kStages; ++stage) {
      full_[stage].init(1);
      empty_[stage].init(4 * warpgroups_per_stage);
    }
  }

  __device__ void skip(int steps) {
    lap_ += (stage_ + steps) / kStages;
    stage_ = (stage_ + steps) % kStages;
  }

  // Loads steps [first, last) of the tile whose corner is at `row` and `column`.
  __device__ void fill(const ImplicitGemmArgs& args, int row, int column, int first, int last) {
    const Window& window = args.window;
    const int line = row / window.out_width;
    const tma::Pixel corner{row % window.out_width * window.stride_x - window.pad_x,
                            line % window.out_height * window.stride_y - window.pad_y,
                            line / window.out_height};
    int part = first % args.steps_per_tap;
    int tap = first / args.steps_per_tap;
    int tap_x = tap % window.filter_width;
    int tap_y = tap / window.filter_width;
    for (int step = first; step < last; ++step, next()) {
      empty_[stage_].wait(lap_ - 1);
      const Barrier full = full_[stage_];
      full.arrive_expecting(kStageBytes);
      if (args.gathers) {
        tma::gather(input(), full, args.input_map, part * kBoxWidth, corner,
                    tap_x * window.dilation_x, tap_y * window.dilation_y);
      } else {
        tma::load(input(), full, args.input_map, part * kBoxWidth, row, 0);
      }
      tma::load(weight(), full, args.weight_map, part * kBoxWidth, tap, column);
      if (++part < args.steps_per_tap) continue;
      part = 0;
      ++tap;
      if (++tap_x < window.filter_width) continue;
      tap_x = 0;
      ++tap_y;
    }
  }

  // Multiplies the next `steps` stages, at least one, for the slabs of 64 rows from `first_slab`
  // on. Calls `issued` once the last product is under way.
  template <typename Format, int kSlabs, typename Callback>
  __device__ void multiply(float (&sums)[kSlabs][kColumns / 2], int first_slab, int steps,
                           Callback issued) {
    const bool leads_warp = threadIdx.x % 32 == 0;
    int previous = 0;
#pragma unroll
    for (auto& slab : sums) wgmma::pin(slab);
#pragma unroll 1
    for (int step = 0; step < steps; ++step, next()) {
      full_[stage_].wait(lap_);
      const wgmma::Descriptor a = wgmma::swizzled(input() + first_slab * kBoxBytes);
      const wgmma::Descriptor b = wgmma::swizzled(weight());
      wgmma::begin();
#pragma unroll
      for (int bytes = 0; bytes < kBoxRowBytes; bytes += 32) {
#pragma unroll
        for (int slab = 0; slab < kSlabs; ++slab) {
          wgmma::multiply<Format>(sums[slab], wgmma::advance(a, slab * kBoxBytes + bytes),
                                  wgmma::advance(b, bytes));
        }
      }
      wgmma::commit();
      wgmma::wait<1>();
      if (step > 0 && leads_warp) empty_[previous].arrive();
      previous = stage_;
    }
    issued();
    wgmma::wait<0>();
#pragma unroll
    for (auto& slab : sums) wgmma::pin(slab);
    if (leads_warp) empty_[previous].arrive();
  }

 private:
  static constexpr int kStageBytes = (kRows + kColumns) * kBoxRowBytes;

  __device__ unsigned input() const { return stages_ + stage_ * kStageBytes; }
  __device__ unsigned weight() const { return input() + kRows * kBoxRowBytes; }
  __device__ void next() {
    if (++stage_ < kStages) return;
    stage_ = 0;
    ++lap_;
  }

  unsigned stages_;
  Barrier full_, empty_;
  int stage_ = 0;
  unsigned lap_ = 0;
};

// Starts steps [first, last) of a weight tile on their way to the L2, shared among a warp's lanes.
inline __device__ void prefetch_weights(const ImplicitGemmArgs& args, int column, int first,
                                        int last) {
  for (int step = first + threadIdx.x % 32; step < last; step += 32) {
    tma::prefetch(args.weight_map, step % args.steps_per_tap * kBoxWidth, step / args.steps_per_tap,
                  column);
  }
}

// Turns a warpgroup's sums for one slab into finished 16-bit values, in swizzled boxes of 64 by 64
// from `boxes` on. With kAddsResidual the boxes hold the residual beforehand.
template <typename Activation, typename Format, bool kAddsResidual, int kCount>
__device__ void stage_results(const float (&sums)[kCount], const float* bias, unsigned boxes) {
  const int lane = threadIdx.x % 32;
  const int row = threadIdx.x % kGroupThreads / 32 * 16 + lane % 16;
#pragma unroll
  for (int run = 0; run < kCount / 8; ++run) {  // 16 columns each.
    const int cell = (run % 4 * 2 + lane / 16) ^ (lane % 8);
    const unsigned address = boxes + run / 4 * kBoxBytes + row * kBoxRowBytes + cell * 16;
    unsigned pairs[4];
    if constexpr (kAddsResidual) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                   : "r"(address));
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float2 shift = reinterpret_cast<const float2*>(bias)[run * 8 + i / 2 * 4 + lane % 4];
      float x = sums[run * 8 + i * 2] + shift.x;
      float y = sums[run * 8 + i * 2 + 1] + shift.y;
      if constexpr (kAddsResidual) {
        const float2 residual = Format::unpack(pairs[i]);
        x += residual.x;
        y += residual.y;
      }
      pairs[i] = Format::pack(Activation::apply(x), Activation::apply(y));
    }
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0, %1, %2, %3};" ::"r"(pairs[0]),
                 "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3]), "r"(address));
  }
}

}  // namespace at::inline sconce::native::cuda
