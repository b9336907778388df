#pragma once

#include <ATen/math/Terms.h>
#include <ATen/native/cuda/common/kernels/Collective.cuh>
#include <ATen/native/cuda/reduce/kernels/ReduceLoops.cuh>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// One of the results, by its number in [outer][inner] order.
struct ResultPosition {
  int64_t outer;
  int64_t inner;

  __device__ __forceinline__ ResultPosition(const math::ReductionShape& shape, int64_t number)
      : outer(shape.outer.size == 1 ? 0 : number / shape.inner.size),
        inner(number - outer * shape.inner.size) {}

  __device__ __forceinline__ int64_t input_offset(const math::ReductionShape& shape) const {
    return outer * shape.outer.stride + inner * shape.inner.stride;
  }
};

template <class Reducer, math::Term kTerm, class Out>
__device__ __forceinline__ void write_result(const ReduceArgs& args, int64_t number,
                                             typename Reducer::State state) {
  if (args.partials != nullptr) {
    const int64_t share = blockIdx.z * gridDim.y + blockIdx.y;
    static_cast<decltype(state)*>(args.partials)[share * args.shape.results() + number] = state;
    return;
  }
  const auto [outer, inner] = ResultPosition(args.shape, number);
  const int64_t offset =
      outer * args.shape.result_outer_stride + inner * args.shape.result_inner_stride;
  if (args.result != nullptr) {
    static_cast<Out*>(args.result)[offset] =
        math::cast<Out>(math::root_of<kTerm, typename Reducer::Value>(
            Reducer::result(state, args.finish), args.finish.order));
  }
  if constexpr (math::HasSecondResult<Reducer>) {
    if (args.second_result != nullptr) {
      const auto second = Reducer::second_result(state);
      static_cast<decltype(+second)*>(args.second_result)[offset] = second;
    }
  }
}

/// Stands for the input's type when a second launch merges the partial states of the first.
struct Partials;

template <class Reducer, math::Term kTerm, class In>
struct Input {
  using Source = In;
  using Value = typename Reducer::Value;
  static __device__ __forceinline__ auto lift(const ReduceArgs& args,
                                              math::opmath_t<typename End<In>::Element> element,
                                              int64_t index) {
    return Reducer::lift(math::term_of<kTerm, Value>(math::cast<Value>(element), args.finish.order),
                         index);
  }
};

template <class Reducer, math::Term kTerm>
struct Input<Reducer, kTerm, Partials> {
  using Source = typename Reducer::State;
  static __device__ __forceinline__ Source lift(const ReduceArgs& /*args*/, Source state,
                                                int64_t /*index*/) {
    return state;
  }
};

/// Each threadIdx.y makes one result. gridDim.y shares out the runs and gridDim.z the segments.
template <class Reducer, class In, class Out, int kWidth, class Index, int kGroup, math::Term kTerm,
          class... StageArgs>
__global__ void __launch_bounds__(1024)
    reduce_rows(const c10::cuda::LaunchContext context, const ReduceArgs args,
                const StageArgs... stages) {
  context.begin();
  const math::ReductionShape& shape = args.shape;
  const int64_t number = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  const int shift = args.length_lanes_log2;
  auto state = Reducer::identity();
  if (number < shape.results()) {
    const auto row =
        End<In>::at(args.input, stages...) + ResultPosition(shape, number).input_offset(shape);
    const int lane = (blockIdx.y << shift) + (threadIdx.x & ((1 << shift) - 1));
    const int segment_lanes = blockDim.x >> shift;
#pragma unroll 1
    for (Index segment = blockIdx.z * segment_lanes + (threadIdx.x >> shift);
         segment < Index(shape.segments.size); segment += gridDim.z * segment_lanes) {
      const auto lift = [&](auto element, int64_t position) {
        return Input<Reducer, kTerm, In>::lift(args, element,
                                               segment * shape.length.size + position);
      };
      state =
          Reducer::merge(state, reduce_row<Reducer, Keep::Briefly, kWidth, In>(
                                    row + segment * shape.segments.stride, Index(shape.length.size),
                                    shape.length.stride, lane, gridDim.y << shift, lift));
    }
  }
  state = merge_along_x<Reducer, kGroup>(state);
  if (threadIdx.x == 0 && number < shape.results()) {
    write_result<Reducer, kTerm, Out>(args, number, state);
  }
}

/// Each threadIdx.x makes kWidth results. threadIdx.y and gridDim.y share out the rows, and
/// gridDim.z the segments.
template <class Reducer, class In, class Out, int kWidth, math::Term kTerm, class... StageArgs>
__global__ void __launch_bounds__(max_column_threads(sizeof(typename Reducer::State) * kWidth))
    reduce_columns(const c10::cuda::LaunchContext context, const ReduceArgs args,
                   const StageArgs... stages) {
  using Source = typename Input<Reducer, kTerm, In>::Source;
  context.begin();
  const math::ReductionShape& shape = args.shape;
  const int64_t block_start = int64_t{blockIdx.x} * blockDim.x * kWidth;
  const int64_t number = block_start + threadIdx.x * kWidth;
  typename Reducer::State states[kWidth];
#pragma unroll
  for (auto& state : states) {
    state = Reducer::identity();
  }
  if (number < shape.results()) {
    const auto top =
        End<Source>::at(args.input, stages...) + ResultPosition(shape, number).input_offset(shape);
    const int lane = blockIdx.y * blockDim.y + threadIdx.y;
    for (int64_t segment = blockIdx.z; segment < shape.segments.size; segment += gridDim.z) {
      const auto lift = [&](auto element, int64_t row, int /*column*/) {
        return Input<Reducer, kTerm, In>::lift(args, element, segment * shape.length.size + row);
      };
      reduce_columns_into<Reducer, Keep::Briefly, Source>(
          states, top + segment * shape.segments.stride, shape.length, lane, gridDim.y * blockDim.y,
          lift);
    }
    if (lane == 0 && number < args.extra_columns) {
      const auto extra = top + shape.length.size * shape.length.stride;
#pragma unroll
      for (int j = 0; j < kWidth; ++j) {
        if (number + j < args.extra_columns) {
          states[j] = Reducer::merge(
              states[j], Input<Reducer, kTerm, In>::lift(args, read_one<Source>(extra + j), 0));
        }
      }
    }
  }
  const auto* const totals = merge_along_y<Reducer>(states);
  for (unsigned column = threadIdx.y * blockDim.x + threadIdx.x;
       column < blockDim.x * kWidth && block_start + column < shape.results();
       column += blockDim.x * blockDim.y) {
    write_result<Reducer, kTerm, Out>(args, block_start + column, totals[column]);
  }
}

}  // namespace at::inline sconce::native::cuda
