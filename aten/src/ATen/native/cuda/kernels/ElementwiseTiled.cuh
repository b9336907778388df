#pragma once

// For inputs that run along dimension 1 while the output runs along dimension 0. Each block turns
// one square tile of them in shared memory, so that both sides are read and written in whole lines.
#include <ATen/native/cuda/kernels/ElementwiseOperand.cuh>

namespace at::inline sconce::native::cuda {

/// kWidth is the vector width along dimension 0, and kAcross along dimension 1.
template <class Index, int kWidth, int kAcross, class Args>
struct Tile {
  static constexpr int kPerThread = kTileEdge * kTileEdge / kElementwiseThreads;
  static constexpr int kCount = kPerThread / kWidth;

  const Args& args;
  Index first0;
  Index first1;
  Index batch;

  __device__ __forceinline__ explicit Tile(const Args& args)
      : args(args), batch(static_cast<Index>(blockIdx.x)) {
    first0 = args.dims[0].size.peel(batch) * kTileEdge;
    first1 = args.dims[1].size.peel(batch) * kTileEdge;
  }

  struct Place {
    int along0;
    int along1;
  };

  /// Where this thread's vector `i` starts, for vectors of kLength that run along the first result.
  template <int kLength>
  static __device__ __forceinline__ Place place(int i) {
    const unsigned element = (threadIdx.x + i * kElementwiseThreads) * kLength;
    return {static_cast<int>(element % kTileEdge), static_cast<int>(element / kTileEdge)};
  }

  static __device__ __forceinline__ Place place_across(int i) {
    const Place turned = place<kAcross>(i);
    return {turned.along1, turned.along0};
  }

  __device__ __forceinline__ bool holds(Place at) const {
    return first0 + at.along0 < static_cast<Index>(args.extents[0]) &&
           first1 + at.along1 < static_cast<Index>(args.extents[1]);
  }

  template <class F>
  __device__ __forceinline__ Index offset(Place at) const {
    return F::template offset<2>(args, batch) +
           (first0 + at.along0) * F::template stride<Index>(args, 0) +
           (first1 + at.along1) * F::template stride<Index>(args, 1);
  }

  /// The XOR spreads a warp's writes, which go down a column, over the banks; vectors stay whole.
  template <class F>
  static __device__ __forceinline__ typename F::T* shared(Place at) {
    using T = typename F::T;
    constexpr int kGroup = sizeof(T) * kWidth < 4 ? 4 / sizeof(T) : kWidth;
    __shared__ alignas(16) T elements[kTileEdge * kTileEdge];
    const int twist = static_cast<unsigned>(at.along1) / kAcross * kGroup % kTileEdge;
    return &elements[at.along1 * kTileEdge + (at.along0 ^ twist)];
  }

  template <class F>
  __device__ __forceinline__ void load(F& fragment) const {
    if constexpr (!F::kOutput && F::kAccess != Access::Transposed) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        const Place at = place<kWidth>(i);
        if (holds(at)) fragment.vectors[i] = F::template load<kWidth>(args, offset<F>(at));
      }
    }
  }

  template <class F>
  __device__ __forceinline__ void stage(F& /*fragment*/) const {
    if constexpr (F::kAccess == Access::Transposed) {
      Vector<typename F::T, kAcross> columns[kPerThread / kAcross] = {};
#pragma unroll
      for (int i = 0; i < kPerThread / kAcross; ++i) {
        const Place at = place_across(i);
        if (holds(at)) columns[i] = load_vector<kAcross>(F::data(args) + offset<F>(at));
      }
#pragma unroll
      for (int i = 0; i < kPerThread / kAcross; ++i) {
        const Place at = place_across(i);
#pragma unroll
        for (int lane = 0; lane < kAcross; ++lane) {
          *shared<F>({at.along0, at.along1 + lane}) = columns[i][lane];
        }
      }
    }
  }

  template <class Body, class... Fragments>
  __device__ __forceinline__ void run(Body& body, Fragments... fragments) const {
    (load(fragments), ...);
    (stage(fragments), ...);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const Place at = place<kWidth>(i);
      if (!holds(at)) continue;
      const auto unstage = [&]<class F>(F& fragment) {
        if constexpr (F::kAccess == Access::Transposed)
          fragment.vectors[i] = load_vector<kWidth>(shared<F>(at));
      };
      const auto store = [&]<class F>(F& fragment) {
        if constexpr (F::kOutput) F::store(args, offset<F>(at), fragment.vectors[i]);
      };
      (unstage(fragments), ...);
      apply_lanes<kWidth>(body, i, fragments...);
      (store(fragments), ...);
    }
  }
};

template <class Body, class Index, int kRank, int kWidth, int kAcross, class... Operands>
__global__ void __launch_bounds__(kElementwiseThreads)
    elementwise_tiled(const c10::cuda::LaunchContext context,
                      const ElementwiseArgs<kRank, sizeof...(Operands)> args) {
  context.begin();
  Body body{{context}};
  body.start();
  using ThisTile = Tile<Index, kWidth, kAcross, ElementwiseArgs<kRank, sizeof...(Operands)>>;
  ThisTile(args).run(body, Fragment<Operands, kWidth, ThisTile::kCount>()...);
  body.finish();
}

}  // namespace at::inline sconce::native::cuda
