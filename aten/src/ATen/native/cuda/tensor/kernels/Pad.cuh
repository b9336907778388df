#pragma once

#include <ATen/native/cuda/common/kernels/Vector.cuh>
#include <ATen/native/cuda/tensor/kernels/PadArgs.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// Where a row of the result starts in the input. Negative if it is all constant.
template <math::PadMode kMode, int kRank, class Index>
__device__ __forceinline__ Index source_of_row(const PadArgs& args, Index row) {
  Index offset = 0;
  bool is_constant = false;
#pragma unroll
  for (int i = 1; i < kRank; ++i) {
    const math::PadAxis& axis = args.shape.axes[i];
    const Index position = axis.source(kMode, args.outputs[i].peel(row));
    is_constant |= kMode == math::PadMode::Constant && position < 0;
    if (!is_constant) offset += position * static_cast<Index>(axis.stride);
  }
  return is_constant ? -1 : offset;
}

/// Each thread gathers words one by one, which L1 merges, and stores kWidth of them as an aligned
/// vector of the flat result. No row is shorter than that, so a vector lies in two rows at most.
template <int kWordBytes, int kWidth, math::PadMode kMode, int kRank, class Index>
__global__ __launch_bounds__(kPadThreads) void pad(const c10::cuda::LaunchContext context,
                                                   const __grid_constant__ PadArgs args) {
  using Word = math::choose_t<kWordBytes == 4, uint32_t, typename Words<kWordBytes>::Type>;
  context.begin();
  const Word* const input = static_cast<const Word*>(args.input);
  const math::PadAxis& axis = args.shape.axes[0];
  const auto length = static_cast<Index>(axis.output);
  const auto count = static_cast<Index>(args.count);
  const uint64_t pattern[] = {args.constant, args.constant};
  Word constant;
  memcpy(&constant, pattern, sizeof(Word));
  const auto start_of = [](int vector) {
    const Index block = static_cast<Index>(blockIdx.x) * kPadVectorsPerThread + vector;
    return (block * kPadThreads + static_cast<Index>(threadIdx.x)) * kWidth;
  };

  Vector<Word, kWidth> vectors[kPadVectorsPerThread];
#pragma unroll
  for (int v = 0; v < kPadVectorsPerThread; ++v) {
    // Positions past the end wrap around to the first rows, so every load is of the input.
    Index row = start_of(v);
    const Index column = args.outputs[0].peel(row);
    const Index here = source_of_row<kMode, kRank>(args, row);
    const Index next = kWidth > 1 ? source_of_row<kMode, kRank>(args, row + 1) : here;
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) {
      const bool wraps = lane > 0 && column + lane >= length;
      const Index base = wraps ? next : here;
      const Index position = axis.source(kMode, column + lane - (wraps ? length : 0));
      vectors[v][lane] = constant;
      if (kMode != math::PadMode::Constant || (base | position) >= 0)
        vectors[v][lane] = input[base + position];
    }
  }

  Word* const result = static_cast<Word*>(args.result);
#pragma unroll
  for (int v = 0; v < kPadVectorsPerThread; ++v) {
    const Index start = start_of(v);
    if (start + kWidth <= count) {
      store_vector(result + start, vectors[v]);
      continue;
    }
#pragma unroll
    for (int lane = 0; lane < kWidth - 1; ++lane) {
      if (start + lane < count) result[start + lane] = vectors[v][lane];
    }
  }
}

}  // namespace at::inline sconce::native::cuda
