#pragma once

#include <ATen/native/cuda/common/kernels/NamedBarrier.cuh>
#include <ATen/native/cuda/common/kernels/Packed16.cuh>
#include <ATen/native/cuda/common/kernels/Tma.cuh>
#include <ATen/native/cuda/matmul/kernels/HopperArgs.h>
#include <ATen/native/cuda/matmul/kernels/Wgmma.cuh>

namespace at::inline sconce::native::cuda {

inline __device__ void sync_warpgroup(int group) { sync_some<kGroupThreads>(group + 1); }

// A ring of stages in shared memory, each one step of an input tile and of a weight tile. One
// thread fills them and warpgroups multiply them. Every thread keeps its own position in the ring.
// With two kBlocks, which lie along x, the rings have the same weights and turn together.
template <int kRows, int kColumns, int kStages, int kBlocks = 1>
class Pipeline {
 public:
  static constexpr int kBarriers = 2 * kStages;

  __device__ Pipeline(unsigned stages, Barrier barriers)
      : stages_(stages), full_(barriers), empty_(barriers[kStages]) {}

  __device__ void init(int warpgroups_per_stage) const {
    for (int stage = 0; stage < kStages; ++stage) {
      full_[stage].init(1);
      empty_[stage].init(4 * warpgroups_per_stage * kBlocks);
    }
  }

  __device__ void skip(int steps) {
    lap_ += (stage_ + steps) / kStages;
    stage_ = (stage_ + steps) % kStages;
  }

  // Loads steps [first, last) of the tile whose corner is at `row` and `column`.
  __device__ void fill(const ImplicitGemmArgs& args, int row, int column, int first, int last) {
    // A pair's second tile may lie beyond the end, and zeros arrive slower than data.
    if (row >= args.rows) row = 0;
#pragma unroll 1
    for (const Factors& factors : args.products) {
      const int end = min(last, factors.steps);
      if (first < end) {
        factors.gathers ? gather(factors, row, column, first, end)
                        : load(factors, row, column, first, end);
      }
      first = max(first - factors.steps, 0);
      last -= factors.steps;
    }
  }

  // After the last fill. A block must outlast the other's signals to it.
  __device__ void outlast_readers() {
#pragma unroll 1
    for (int stage = 0; stage < kStages; ++stage, next()) empty_[stage_].wait(lap_ - 1);
  }

  // Multiplies the next `steps` stages, at least one, for the slabs of 64 rows from `first_slab`
  // on. Calls `issued` once the last product is under way.
  template <typename Format, int kSlabs, typename Callback>
  __device__ void multiply(float (&sums)[kSlabs][kColumns / 2], int first_slab, int steps,
                           Callback issued) {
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
      if (step > 0) release(previous);
      previous = stage_;
    }
    issued();
    wgmma::wait<0>();
#pragma unroll
    for (auto& slab : sums) wgmma::pin(slab);
    release(previous);
  }

 private:
  static constexpr int kStageBytes = (kRows + kColumns) * kBoxRowBytes;

  // Claims the next stage and asks for its weights. The caller asks for its input.
  __device__ Barrier start_stage(const Factors& factors, int channel, int tap, int column) const {
    empty_[stage_].wait(lap_ - 1);
    const Barrier full = full_[stage_];
    full.arrive_expecting(factors.step_bytes);
    if constexpr (kBlocks == 1) {
      tma::load(weight(), full, factors.weight_map, channel, tap, column);
    } else {
      const int half = blockIdx.x % 2 * (kColumns / 2);
      tma::load_for_pair(weight() + half * kBoxRowBytes, full, factors.weight_map, channel, tap,
                         column + half);
    }
    return full;
  }

  __device__ void load(const Factors& factors, int row, int column, int first, int last) {
#pragma unroll 1
    for (int channel = first * kBoxWidth; channel < last * kBoxWidth; channel += kBoxWidth, next())
      tma::load(input(), start_stage(factors, channel, 0, column), factors.input_map, channel, row,
                0);
  }

  __device__ void gather(const Factors& factors, int row, int column, int first, int last) {
    const Window window = factors.window;
    const int steps_per_tap = factors.steps_per_tap;
    const int line = row / window.out_width;
    const tma::Pixel corner{row % window.out_width * window.stride_x - window.pad_x,
                            line % window.out_height * window.stride_y - window.pad_y,
                            line / window.out_height};
    int part = first % steps_per_tap;
    int tap = first / steps_per_tap;
    int tap_x = tap % window.filter_width;
    int tap_y = tap / window.filter_width;
#pragma unroll 1
    for (int step = first; step < last; ++step, next()) {
      tma::gather(input(), start_stage(factors, part * kBoxWidth, tap, column), factors.input_map,
                  part * kBoxWidth, corner, tap_x * window.dilation_x, tap_y * window.dilation_y);
      if (++part < steps_per_tap) continue;
      part = 0;
      ++tap;
      if (++tap_x < window.filter_width) continue;
      tap_x = 0;
      ++tap_y;
    }
  }

  __device__ void release(int stage) const {
    const unsigned lane = threadIdx.x % 32;
    if (lane >= kBlocks) return;
    kBlocks == 1 ? empty_[stage].arrive() : empty_[stage].arrive_in_block(cluster::rank() ^ lane);
  }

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
#pragma unroll 1
  for (int step = first + threadIdx.x % 32; step < last; step += 32) {
    const bool is_second = step >= args.products[0].steps;
    const Factors& factors = args.products[is_second];
    const int own = is_second ? step - args.products[0].steps : step;
    tma::prefetch(factors.weight_map, own % factors.steps_per_tap * kBoxWidth,
                  own / factors.steps_per_tap, column);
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
