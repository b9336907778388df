#pragma once

// For inputs that run along dimension 1 while the output runs along dimension 0. Each block turns
// one tile of them in shared memory, so that both sides are read and written in whole lines.
//
// If the output's rows start at any alignment, tiles overlap by kOverlap elements along dimension
// 0. Each row of a tile then skips to its first aligned element, and is still stored in vectors.
#include <ATen/native/cuda/elementwise/kernels/ElementwiseOperand.cuh>

namespace at::inline sconce::native::cuda {

template <class Index, int kWidth, int kEdge0, int kEdge1, int kOverlap, class Args,
          class FirstOutput, class... Others>
class Tile {
 public:
  __device__ __forceinline__ explicit Tile(const Args& args)
      : args_(args), batch_(static_cast<Index>(blockIdx.x)) {
    first0_ = args.dims[0].size.peel(batch_) * (kEdge0 - kOverlap) - kOverlap;
    first1_ = args.dims[1].size.peel(batch_) * kEdge1;
  }

  template <class Body>
  __device__ __forceinline__ void run(Body& body) const {
    whole_vectors(body, Fragment<FirstOutput, kWidth, kCount>(),
                  Fragment<Others, kWidth, kCount>()...);
    if constexpr (kOverlap != 0) {
      if (first0_ < 0 || first0_ + kEdge0 > extent(0)) ends_of_rows(body);
    }
  }

 private:
  static constexpr int kPerThread = kEdge0 * kEdge1 / kElementwiseThreads;
  static constexpr int kCount = kPerThread / kWidth;

  struct Place {
    int along0;
    int along1;
  };

  __device__ __forceinline__ Index extent(int dim) const {
    return static_cast<Index>(args_.extents[dim]);
  }

  /// Whether `length` elements along dimension 0 lie in the tensor.
  __device__ __forceinline__ bool holds(Place at, int length) const {
    const bool in_tile =
        kOverlap == 0 || (at.along0 + length <= kEdge0 && first0_ + at.along0 >= 0);
    return in_tile && first0_ + at.along0 + length <= extent(0) && first1_ + at.along1 < extent(1);
  }

  template <class F>
  __device__ __forceinline__ Index offset(Index along0, Index along1) const {
    return F::template offset<2>(args_, batch_) + along0 * F::template stride<Index>(args_, 0) +
           along1 * F::template stride<Index>(args_, 1);
  }

  template <class F>
  __device__ __forceinline__ Index offset(Place at) const {
    return offset<F>(first0_ + at.along0, first1_ + at.along1);
  }

  /// Where this thread's vector `i` of the output starts. One that it lacks lies past the tile.
  __device__ __forceinline__ Place place(int i) const {
    const unsigned element = (threadIdx.x + i * kElementwiseThreads) * kWidth;
    Place at{static_cast<int>(element % kEdge0), static_cast<int>(element / kEdge0)};
    if constexpr (kOverlap != 0) {
      const auto* row = FirstOutput::data(args_) + offset<FirstOutput>(Place{0, at.along1});
      const auto skew = static_cast<int>(reinterpret_cast<uint64_t>(row) / sizeof(*row) % kOverlap);
      at.along0 += kOverlap - (at.along0 < kEdge0 - kOverlap ? skew : 0);
    }
    return at;
  }

  /// The same for an input, of which a thread takes kLanes elements along dimension 1 from each of
  /// kRows rows. Eight threads read a cache line.
  template <int kLanes, int kRows>
  static __device__ __forceinline__ Place place_across(int i) {
    constexpr int kAbreast = kEdge1 / kLanes < 8 ? kEdge1 / kLanes : 8;
    const unsigned piece = threadIdx.x + i * kElementwiseThreads;
    const unsigned row = piece / kAbreast * kRows;
    return {static_cast<int>(row % kEdge0),
            static_cast<int>((row / kEdge0 * kAbreast + piece % kAbreast) * kLanes)};
  }

  /// The XOR spreads a warp's writes, which go down a column, over the banks; vectors stay whole.
  template <int kSlot, class T>
  static __device__ __forceinline__ T* shared(Place at) {
    __shared__ alignas(kVectorBytes) T elements[kEdge0 * kEdge1];
    const int twist = at.along1 & -static_cast<int>(kVectorBytes / sizeof(T)) & (kEdge0 - 1);
    return &elements[at.along1 * kEdge0 + (at.along0 ^ twist)];
  }

  /// A place outside the tensor reads the nearest one inside, so that no load waits on a branch.
  template <int kLanes, class F>
  __device__ __forceinline__ typename F::template Pending<kLanes> load_across(Place at) const {
    const Index along0 = min(max(first0_ + at.along0, Index{0}), extent(0) - 1);
    const Index along1 = min(first1_ + at.along1, (extent(1) - 1) & -kLanes);
    const auto* source = F::data(args_) + offset<F>(along0, along1);
    if constexpr (F::template kStraddles<kLanes>) {
      return Straddling<typename F::T>(source, min(extent(1) - along1, Index{kLanes}));
    } else {
      return load_vector<kLanes>(source);
    }
  }

  template <class F>
  __device__ __forceinline__ void stage() const {
    if constexpr (is_transposed(F::kAccess)) {
      using T = typename F::T;
      constexpr int kLanes = kVectorBytes / sizeof(T);
      constexpr int kVectors = kPerThread / kLanes;
      // Narrow elements of neighbouring rows go to shared memory as one word.
      constexpr int kRows = kLanes <= 4 ? 1 : kLanes / 4 < kVectors ? kLanes / 4 : kVectors;
      typename F::template Pending<kLanes> loaded[kVectors];
#pragma unroll
      for (int i = 0; i < kVectors; ++i) {
        const Place at = place_across<kLanes, kRows>(i / kRows);
        loaded[i] = load_across<kLanes, F>({at.along0 + i % kRows, at.along1});
      }
#pragma unroll
      for (int i = 0; i < kVectors / kRows; ++i) {
        Vector<T, kLanes> rows[kRows];
#pragma unroll
        for (int row = 0; row < kRows; ++row) rows[row] = loaded[i * kRows + row];
        T* const top = shared<F::kSlot, T>(place_across<kLanes, kRows>(i));
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
          Vector<T, kRows> column;
#pragma unroll
          for (int row = 0; row < kRows; ++row) column[row] = rows[row][lane];
          store_vector(top + lane * kEdge0, column);
        }
      }
    }
  }

  template <int kLength, class F>
  static __device__ __forceinline__ Vector<typename F::T, kLength> unstage(Place at) {
    using T = typename F::T;
    const auto at_column = [&](int along0) { return shared<F::kSlot, T>({along0, at.along1}); };
    if constexpr (kOverlap == 0) {
      return load_vector<kLength>(at_column(at.along0));
    } else if constexpr (sizeof(T) * kLength == kVectorBytes) {
      Straddling<T> words(load_vector<kLength>(at_column(at.along0 & -kLength)));
      words.high = load_vector<kLength>(at_column((at.along0 + kLength - 1) & -kLength));
      words.skip = (at.along0 & (kLength - 1)) * sizeof(T);
      return words;
    } else {
      Vector<T, kLength> values;
#pragma unroll
      for (int lane = 0; lane < kLength; ++lane) values[lane] = *at_column(at.along0 + lane);
      return values;
    }
  }

  template <int kLength, class F>
  __device__ __forceinline__ void load(F& fragment, int i, Place at) const {
    if constexpr (!F::kOutput && !is_transposed(F::kAccess)) {
      fragment.loaded[i] = F::template load<kLength>(args_, offset<F>(at));
    }
  }

  template <int kLength, class Body, class... Fragments>
  __device__ __forceinline__ void compute(Body& body, int i, Place at,
                                          Fragments&... fragments) const {
    const auto fetch = [&]<class F>(F& fragment) {
      if constexpr (is_transposed(F::kAccess)) fragment.loaded[i] = unstage<kLength, F>(at);
    };
    const auto store = [&]<class F>(F& fragment) {
      if constexpr (F::kOutput) F::store(args_, offset<F>(at), fragment.current);
    };
    (fetch(fragments), ...);
    apply_lanes<kLength>(body, i, fragments...);
    (store(fragments), ...);
  }

  template <class Body, class... Fragments>
  __device__ __forceinline__ void whole_vectors(Body& body, Fragments... fragments) const {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (holds(place(i), kWidth)) (load<kWidth>(fragments, i, place(i)), ...);
    }
    (stage<Fragments>(), ...);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (holds(place(i), kWidth)) compute<kWidth>(body, i, place(i), fragments...);
    }
  }

  /// Does the vectors that reach past either end of a row, an element at a time.
  template <class Body>
  __device__ __forceinline__ void ends_of_rows(Body& body) const {
    const auto one = [&](Place at, auto... fragments) {
      (load<1>(fragments, 0, at), ...);
      compute<1>(body, 0, at, fragments...);
    };
#pragma unroll 1
    for (int i = 0; i < kCount; ++i) {
      const Place start = place(i);
      if (holds(start, kWidth)) continue;
#pragma unroll 1
      for (Place at = start; at.along0 < start.along0 + kWidth; ++at.along0) {
        if (holds(at, 1)) one(at, Fragment<FirstOutput, 1, 1>(), Fragment<Others, 1, 1>()...);
      }
    }
  }

  const Args& args_;
  Index batch_;
  Index first0_;
  Index first1_;
};

template <class Body, class Index, int kRank, int kWidth, int kEdge0, int kEdge1, int kOverlap,
          class... Operands>
__global__ void __launch_bounds__(kElementwiseThreads)
    elementwise_tiled(const c10::cuda::LaunchContext context,
                      const ElementwiseArgs<kRank, sizeof...(Operands)> args) {
  context.begin();
  if (context.is_withheld()) return;
  Body body{{context}};
  body.start();
  using Args = ElementwiseArgs<kRank, sizeof...(Operands)>;
  Tile<Index, kWidth, kEdge0, kEdge1, kOverlap, Args, Operands...>(args).run(body);
  body.finish();
}

}  // namespace at::inline sconce::native::cuda
