#pragma once

#include <ATen/native/cuda/common/kernels/Release.cuh>
#include <ATen/native/cuda/common/kernels/Vector.cuh>
#include <ATen/native/cuda/tensor/kernels/JoinArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// Moves [begin, end) of a piece. Each From, and each To, takes up kStep of its units.
template <class From, class To, uint32_t kStep, int kAxes>
__device__ __forceinline__ void move_range(const JoinPiece<kAxes>& piece, uint32_t begin,
                                           uint32_t end) {
  constexpr int kInFlight = 4;
  constexpr uint32_t kRound = kJoinThreads * kStep;
#pragma unroll 1
  for (uint32_t first = begin + threadIdx.x * kStep; first < end; first += kInFlight * kRound) {
    From values[kInFlight];
    uint32_t targets[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      // Past the end it loads its first again, so that no branch parts the loads.
      uint32_t rest = first + i * kRound < end ? first + i * kRound : first;
      uint32_t from = 0;
      uint32_t to = 0;
      uint32_t from_stride = 1;
      uint32_t to_stride = 1;
      if constexpr (kAxes > 0) {
#pragma unroll
        for (const JoinAxis& axis : piece.axes) {
          const uint32_t position = axis.below.peel(rest);
          from += position * from_stride;
          to += position * to_stride;
          from_stride = axis.from_stride;
          to_stride = axis.to_stride;
        }
      }
      values[i] = static_cast<const From*>(piece.from)[(from + rest * from_stride) / kStep];
      targets[i] = (to + rest * to_stride) / kStep;
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (first + i * kRound < end)
        static_cast<To*>(piece.to)[targets[i]] = math::cast<To>(values[i]);
    }
  }
}

/// In the widest words that this piece allows, whatever the others do.
template <int kAxes>
__device__ __forceinline__ void move_bytes(const JoinPiece<kAxes>& piece, uint32_t begin,
                                           uint32_t end) {
  auto offsets = static_cast<uint32_t>(reinterpret_cast<uint64_t>(piece.from) |
                                       reinterpret_cast<uint64_t>(piece.to) | piece.count);
  if constexpr (kAxes > 0) {
    offsets |= static_cast<uint32_t>(piece.axes[0].below.divisor);
#pragma unroll
    for (const JoinAxis& axis : piece.axes) offsets |= axis.from_stride | axis.to_stride;
  }
  using Widest = Vector<uint32_t, 4>;
  if (offsets % 16 == 0) return move_range<Widest, Widest, 16>(piece, begin, end);
  if (offsets % 8 == 0) return move_range<uint64_t, uint64_t, 8>(piece, begin, end);
  if (offsets % 4 == 0) return move_range<uint32_t, uint32_t, 4>(piece, begin, end);
  if (offsets % 2 == 0) return move_range<uint16_t, uint16_t, 2>(piece, begin, end);
  move_range<uint8_t, uint8_t, 1>(piece, begin, end);
}

template <int kAxes, int kBytes>
struct HeldPieces {
  JoinPiece<kAxes> pieces[kBytes / sizeof(JoinPiece<kAxes>)];
};

/// Each block finds its piece, and moves a stretch of it. From and To are void to move bytes.
template <class From, class To, int kAxes, int kHeldBytes>
__global__ __launch_bounds__(kJoinThreads) void join(
    const c10::cuda::LaunchContext context, const JoinArgs args,
    const __grid_constant__ HeldPieces<kAxes, kHeldBytes> held) {
  context.begin();
  release_if_small(context);
  const auto own_of = [&](const JoinPiece<kAxes>* pieces) {
    int found = 0;
#pragma unroll 1
    for (int beyond = args.pieces; beyond - found > 1;) {
      const int middle = (found + beyond) / 2;
      if (pieces[middle].first_block <= blockIdx.x) {
        found = middle;
      } else {
        beyond = middle;
      }
    }
    return pieces[found];
  };
  const JoinPiece<kAxes> piece = args.table != nullptr
                                     ? own_of(static_cast<const JoinPiece<kAxes>*>(args.table))
                                     : own_of(held.pieces);
  const uint32_t begin = (blockIdx.x - piece.first_block) * args.per_block;
  const uint32_t end = min(begin + args.per_block, piece.count);
  if constexpr (math::is_same<From, void>) {
    move_bytes(piece, begin, end);
  } else {
    move_range<From, To, 1>(piece, begin, end);
  }
}

}  // namespace at::inline sconce::native::cuda
