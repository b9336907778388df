#pragma once

// Walks the output in memory order, a vector at a time. With `kRagged`, a vector may span two rows.
#include <ATen/native/cuda/common/kernels/Release.cuh>
#include <ATen/native/cuda/elementwise/kernels/ElementwiseOperand.cuh>

namespace at::inline sconce::native::cuda {

template <int kWidth, bool kRagged, class Input, class Index, class Args>
__device__ __forceinline__ typename Input::template Pending<kWidth> load_at(const Args& args,
                                                                            Index index) {
  if constexpr (kRagged && !Input::kLinear && Input::kAccess != Access::Number) {
    Index row = index;
    if (args.dims[0].size.peel(row) + kWidth > static_cast<Index>(args.dims[0].size.divisor)) {
      Vector<typename Input::T, kWidth> values;
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane) {
        values[lane] = Input::template load<1>(args, Input::offset(args, index + lane))[0];
      }
      return values;
    }
  }
  return Input::template load<kWidth>(args, Input::offset(args, index));
}

/// Does kCount vectors from `first`, a block's width apart, as far as they end by `end`.
template <int kWidth, int kCount, bool kRagged, class Body, class Index, class Args,
          class... Fragments>
__device__ __forceinline__ void sweep(Body& body, const Args& args, Index first, Index end,
                                      Fragments... fragments) {
  constexpr Index kStep = kElementwiseThreads * kWidth;
  const auto load = [&]<class F>(F& fragment, bool linear) {
    if constexpr (!F::kOutput) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        const Index index = first + i * kStep;
        if (F::kLinear == linear && index + kWidth <= end) {
          fragment.loaded[i] = load_at<kWidth, kRagged, F>(args, index);
        }
      }
    }
  };
  // The linear loads go first: they are in flight while the others' addresses are worked out.
  (load(fragments, true), ...);
  (load(fragments, false), ...);
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const Index index = first + i * kStep;
    if (index + kWidth > end) break;
    apply_lanes<kWidth>(body, i, fragments...);
    const auto store = [&]<class F>(F& fragment) {
      if constexpr (F::kOutput) F::store(args, F::offset(args, index), fragment.current);
    };
    (store(fragments), ...);
  }
}

template <class Body, class Index, int kRank, int kWidth, int kCount, bool kRagged,
          class... Operands>
__global__ void __launch_bounds__(kElementwiseThreads)
    elementwise(const c10::cuda::LaunchContext context,
                const ElementwiseArgs<kRank, sizeof...(Operands)> args) {
  context.begin();
  release_if_small(context);
  if (context.is_withheld()) return;
  Body body{{context}};
  body.start();
  const auto head = static_cast<Index>(args.extents[0]);
  const auto numel = static_cast<Index>(args.extents[1]);
  const auto thread = static_cast<Index>(threadIdx.x);
  const Index vector = static_cast<Index>(blockIdx.x) * (kElementwiseThreads * kCount) + thread;
  sweep<kWidth, kCount, kRagged>(body, args, head + vector * kWidth, numel,
                                 Fragment<Operands, kWidth, kCount>()...);

  // The few elements before the first whole vector and after the last.
  if constexpr (kWidth > 1 && (kRank == 1 || kRagged)) {
    const Index tail = (numel - head) & (kWidth - 1);
    if (blockIdx.x == 0 && thread < head + tail) {
      const Index index = thread < head ? thread : numel - tail + thread - head;
      sweep<1, 1, false>(body, args, index, index + 1, Fragment<Operands, 1, 1>()...);
    }
  }
  body.finish();
}

}  // namespace at::inline sconce::native::cuda
