#pragma once

// One thread's share of a row or of some columns, for the reductions and the normalisations.

#include <ATen/native/cuda/common/kernels/Ends.cuh>
#include <ATen/native/cuda/reduce/kernels/ReduceArgs.h>

namespace at::inline sconce::native::cuda {

/// Fewer if each takes many registers, as a prologue's operands do.
template <class In, int kWidth>
__device__ constexpr int loads_for() {
  int loads = loads_in_flight(sizeof(typename End<In>::Element) * kWidth);
  if constexpr (!math::is_same<In, typename End<In>::Element>) {
    while (loads > 1 && loads * End<In>::kLoadedBytes * kWidth > kMostPendingBytes) loads /= 2;
  }
  return loads;
}

/// A row of any length and alignment: aligned vectors, and up to kWidth - 1 edges at either end.
template <int kWidth, class Index>
struct RowParts {
  Index head;
  Index vectors;
  Index edges;

  /// The row starts `misalignment` elements past a vector's start, modulo kWidth.
  __device__ __forceinline__ RowParts(unsigned misalignment, Index length)
      : head(misalignment % kWidth == 0 ? 0 : min(length, Index(-misalignment % kWidth))),
        vectors((length - head) >> (31 - __clz(kWidth))),
        edges(length - vectors * kWidth) {}

  __device__ __forceinline__ Index vector_position(Index i) const { return head + i * kWidth; }
  __device__ __forceinline__ Index edge_position(Index i) const {
    return i < head ? i : i + vectors * kWidth;
  }
};

/// Merges lift(element, position) over the part of a row that falls to one of `lanes` threads.
/// `stride` is 1 unless kWidth is.
template <class Reducer, Keep kKeep, int kWidth, class In, class Pointer, class Index, class Lift>
__device__ __forceinline__ typename Reducer::State reduce_row(Pointer row, Index length,
                                                              int64_t stride, int lane, int lanes,
                                                              const Lift& lift) {
  using Source = End<In>;
  constexpr int kLoads = loads_for<In, kWidth>();
  const RowParts<kWidth, Index> parts(Source::number(row), length);
  const int64_t pitch = kWidth == 1 ? stride : 1;
  const int64_t step = lanes * kWidth * pitch;
  Pointer next = row + parts.vector_position(lane) * pitch;
  // The first edge is loaded early, so that its latency hides behind that of the vectors.
  decltype(Source::template begin_read<1>(row)) edge{};
  if (lane < parts.edges) {
    edge = Source::template begin_read<1>(row + parts.edge_position(lane));
  }
  auto state = Reducer::identity();
#pragma unroll 1
  for (Index i = lane; i < parts.vectors; i += kLoads * lanes) {
    const Index remaining = parts.vectors - i;
    const Index first = parts.vector_position(i);
    decltype(Source::template begin_read<kWidth>(row)) pending[kLoads];
#pragma unroll
    for (int k = 0; k < kLoads; ++k, next += step) {
      if (k * lanes < remaining) {
        pending[k] = Source::template begin_read<kWidth, kKeep>(next);
      }
    }
#pragma unroll
    for (int k = 0; k < kLoads; ++k) {
      if (k * lanes < remaining) {
        const Index position = first + k * lanes * kWidth;
        const auto vector = Source::template end_read<kWidth>(row + position * pitch, pending[k]);
        state = Reducer::merge(state, math::merge_run<Reducer, kWidth>(
                                          [&](int j) { return lift(vector[j], position + j); }));
      }
    }
  }
#pragma unroll 1
  for (int i = lane; i < parts.edges; i += lanes) {
    const Index position = parts.edge_position(i);
    if (i != lane) edge = Source::template begin_read<1>(row + position);
    state = Reducer::merge(state,
                           lift(Source::template end_read<1>(row + position, edge)[0], position));
  }
  return state;
}

/// Merges lift(element, row, column) into the states of kWidth neighbouring columns, over the rows
/// that fall to one of `lanes` threads.
template <class Reducer, Keep kKeep, class In, int kWidth, class Pointer, class Lift>
__device__ __forceinline__ void reduce_columns_into(typename Reducer::State (&states)[kWidth],
                                                    Pointer top, math::Axis rows, int lane,
                                                    int lanes, const Lift& lift) {
  using Source = End<In>;
  constexpr int kLoads = loads_for<In, kWidth>();
  const int64_t step = lanes * rows.stride;
  Pointer next = top + lane * rows.stride;
  decltype(Source::template begin_read<kWidth>(top)) pending[kLoads];
  int64_t row = lane;
  for (; row + (kLoads - 1) * lanes < rows.size; row += kLoads * lanes, next += kLoads * step) {
#pragma unroll
    for (int k = 0; k < kLoads; ++k) {
      pending[k] = Source::template begin_read<kWidth, kKeep>(next + k * step);
    }
    Loaded<typename Source::Element, kWidth> vectors[kLoads];
#pragma unroll
    for (int k = 0; k < kLoads; ++k) {
      vectors[k] = Source::template end_read<kWidth>(next + k * step, pending[k]);
    }
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      states[j] = Reducer::merge(states[j], math::merge_tree<Reducer, kLoads>([&](int k) {
                                   return lift(vectors[k][j], row + k * lanes, j);
                                 }));
    }
  }
#pragma unroll
  for (int k = 0; k < kLoads - 1; ++k) {
    if (row + k * lanes < rows.size) {
      pending[k] = Source::template begin_read<kWidth, kKeep>(next + k * step);
    }
  }
#pragma unroll
  for (int k = 0; k < kLoads - 1; ++k) {
    if (row + k * lanes < rows.size) {
      const auto vector = Source::template end_read<kWidth>(next + k * step, pending[k]);
#pragma unroll
      for (int j = 0; j < kWidth; ++j) {
        states[j] = Reducer::merge(states[j], lift(vector[j], row + k * lanes, j));
      }
    }
  }
}

}  // namespace at::inline sconce::native::cuda
