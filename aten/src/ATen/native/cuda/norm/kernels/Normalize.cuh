#pragma once

#include <ATen/native/cuda/norm/kernels/ClusterMerge.cuh>
#include <ATen/native/cuda/norm/kernels/NormArgs.h>
#include <ATen/native/cuda/norm/kernels/NormRow.cuh>
#include <ATen/native/cuda/reduce/kernels/ReduceLoops.cuh>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

template <class Reducer, int kGroup, int kCall, bool kClustered, class Value>
__device__ __forceinline__ Value merge_row(Value value) {
  if constexpr (kClustered) {
    return ClusterMerge<Value>::template merge<Reducer, kCall>(value);
  } else {
    return merge_along_x<Reducer, kGroup, kCall>(value);
  }
}

/// Reads each row once and holds it in registers: up to kVectors vectors for each threadIdx.x, in
/// each block of a cluster. Unless kAligned, the first threads also hold an edge element each.
template <class Norm, class In, class Out, class Param, bool kWeighted, bool kBiased, int kWidth,
          int kVectors, int kGroup, bool kAligned, bool kClustered, class... StageArgs>
__global__ void __launch_bounds__(sizeof...(StageArgs) > 0
                                      ? kMostStagedThreads
                                      : max_row_threads(sizeof(typename Norm::Value) * kWidth *
                                                        kVectors))
    normalize_held_rows(const c10::cuda::LaunchContext context, const NormalizeArgs args,
                        const StageArgs... stages) {
  using Value = typename Norm::Value;
  using Centering = typename Norm::Centering;
  using Sum = math::Sum<Value>;
  using Cluster = ClusterMerge<Value>;
  using Source = End<In>;
  using Target = End<Out>;
  if constexpr (!Norm::kByChannel && !kClustered) {
    if constexpr (kWeighted) prefetch_parameters<Param>(args.weight, args.lines.length);
    if constexpr (kBiased) prefetch_parameters<Param>(args.bias, args.lines.length);
  }
  context.begin();
  context.release_dependents();
  if constexpr (kClustered) Cluster::announce();
  const int64_t row = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  const int length = row < args.lines.outer ? static_cast<int>(args.lines.length) : 0;
  const auto input = Source::at(args.input, stages...) + row * length;
  const RowParts<kWidth, int> parts(kAligned ? 0 : Source::number(input), length);
  const unsigned lane = (kClustered ? blockIdx.y * blockDim.x : 0) + threadIdx.x;
  const bool has_edge = !kAligned && lane < parts.edges;
  // Each kGroup threads hold one stretch, so that a thread's vectors are a constant apart.
  const int first_vector = lane / kGroup * (kGroup * kVectors) + lane % kGroup;
  const int64_t first = parts.vector_position(first_vector);
  const auto holds = [&](int k) { return k * kGroup < parts.vectors - first_vector; };
  const auto for_each_held = [&](const auto& body) {
#pragma unroll
    for (int k = 0; k < kVectors; ++k) {
      if (holds(k)) body(k, first + k * kGroup * kWidth);
    }
  };

  decltype(Source::template begin_read<kWidth>(input)) pending[kVectors] = {};
  for_each_held([&](int k, int64_t position) {
    pending[k] = Source::template begin_read<kWidth>(input + position);
  });
  const auto at_edge = input + parts.edge_position(lane);
  decltype(Source::template begin_read<1>(input)) pending_edge = {};
  if (has_edge) pending_edge = Source::template begin_read<1>(at_edge);
  // Or the assembler waits for the pivot before it issues the last load, which costs a fifth.
  if constexpr (Norm::kPivoted) __syncwarp();
  const Value pivot = math::pivot<Norm>(input, length);
  if constexpr (kClustered) Cluster::wait_for_peers();
  Value edge = Source::template end_read<1>(at_edge, pending_edge, has_edge)[0] - pivot;
  Vector<Value, kWidth> held[kVectors];
#pragma unroll
  for (int k = 0; k < kVectors; ++k) {
    const auto loaded = Source::template end_read<kWidth>(input + (first + k * kGroup * kWidth),
                                                          pending[k], holds(k));
#pragma unroll
    for (int j = 0; j < kWidth; ++j) held[k][j] = loaded[j] - pivot;
  }

  Value center = 0;
  if constexpr (Norm::kCentered) {
    Value merged = has_edge ? edge : Centering::identity();
    for_each_held([&](int k, int64_t /*position*/) {
      const auto element = [&](int j) { return held[k][j]; };
      merged = Centering::merge(merged, math::merge_tree<Centering, kWidth>(element));
    });
    center = Norm::center(merge_row<Centering, kGroup, 0, kClustered>(merged), length);
  }

  edge = Norm::keep(edge - center);
  Value sum = has_edge ? Norm::term(edge) : 0;
  for_each_held([&](int k, int64_t /*position*/) {
    sum += math::merge_tree<Sum, kWidth>([&](int j) {
      held[k][j] = Norm::keep(held[k][j] - center);
      return Norm::term(held[k][j]);
    });
  });
  sum = merge_row<Sum, kGroup, 1, kClustered>(sum);

  const auto output = Target::at(args.output, stages...) + row * length;
  const NormRow<Norm, Param, kWeighted, kBiased> writer(args, row);
  if (math::overflowed<Norm>(sum, Value(args.epsilon))) {
    return writer.template normalize_large<Out>(input, output, length, lane,
                                                gridDim.y * blockDim.x);
  }
  const Value scale = Norm::scale(sum, length, args.epsilon);
  if (lane == 0 && length > 0) writer.store_statistics(pivot + center, scale);
  decltype(Target::template begin_write<kWidth>(output)) operands[kVectors];
  for_each_held([&](int k, int64_t position) {
    operands[k] = Target::template begin_write<kWidth>(output + position);
  });
  for_each_held([&](int k, int64_t position) {
    Target::end_write(output + position, operands[k],
                      writer.template finish<kAligned>(position, held[k], scale));
  });
  if (has_edge) writer.template store_one<Out>(output, parts.edge_position(lane), edge, scale);
}

/// For rows too long to hold, and as the general kernel: a block reads its row three times.
template <class Norm, class In, class Out, class Param, bool kWeighted, bool kBiased, int kWidth>
__global__ void __launch_bounds__(1024)
    normalize_long_rows(const c10::cuda::LaunchContext context, const NormalizeArgs args) {
  using Value = typename Norm::Value;
  using Centering = typename Norm::Centering;
  using Sum = math::Sum<Value>;
  context.begin();
  const int64_t length = args.lines.length;
  const In* const input = static_cast<const In*>(args.input) + blockIdx.x * length;
  Out* const output = static_cast<Out*>(args.output) + blockIdx.x * length;

  const Value pivot = math::pivot<Norm>(input, length);
  Value center = 0;
  if constexpr (Norm::kCentered) {
    const Value merged = reduce_row<Centering, Keep::Normally, kWidth, In>(
        input, length, 1, threadIdx.x, blockDim.x,
        [&](auto element, int64_t /*position*/) { return math::cast<Value>(element) - pivot; });
    center = Norm::center(merge_along_x<Centering, C10_WARP_SIZE, 0>(merged), length);
  }
  const auto keep = [&](auto element) {
    return Norm::keep(math::cast<Value>(element) - pivot - center);
  };
  const Value share = reduce_row<Sum, Keep::Normally, kWidth, In>(
      input, length, 1, threadIdx.x, blockDim.x,
      [&](auto element, int64_t /*position*/) { return Norm::term(keep(element)); });
  const Value sum = merge_along_x<Sum, C10_WARP_SIZE, 1>(share);
  const NormRow<Norm, Param, kWeighted, kBiased> writer(args, blockIdx.x);
  if (math::overflowed<Norm>(sum, Value(args.epsilon))) {
    return writer.template normalize_large<Out>(input, output, length, threadIdx.x, blockDim.x);
  }
  const Value scale = Norm::scale(sum, length, args.epsilon);
  if (threadIdx.x == 0) writer.store_statistics(pivot + center, scale);

  const RowParts<kWidth, int64_t> parts(End<In>::number(input), length);
  for (int64_t i = threadIdx.x; i < parts.vectors; i += blockDim.x) {
    const Loaded<In, kWidth> loaded = load_vector<kWidth>(input + parts.vector_position(i));
    Vector<Value, kWidth> kept;
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      kept[j] = keep(loaded[j]);
    }
    const int64_t position = parts.vector_position(i);
    write_vector<Out>(output + position, writer.template finish<false>(position, kept, scale));
  }
  if (threadIdx.x < parts.edges) {
    const int64_t position = parts.edge_position(threadIdx.x);
    writer.template store_one<Out>(output, position, keep(input[position]), scale);
  }
}

/// For a softmax over any dimension but the last. Each threadIdx.x takes kWidth neighbouring lines.
template <class Norm, class In, class Out, int kWidth>
__global__ void __launch_bounds__(max_column_threads(sizeof(typename Norm::Value) * kWidth * 2))
    normalize_columns(const c10::cuda::LaunchContext context, const NormalizeArgs args) {
  using Value = typename Norm::Value;
  static_assert(Norm::kCentered && !Norm::kAffine);
  context.begin();
  const int64_t line = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) * kWidth;
  const math::Axis rows{line < args.lines.count() ? args.lines.length : 0, args.lines.inner};
  const int64_t start = args.lines.start(line);
  const In* const input = static_cast<const In*>(args.input) + start;
  const auto reduce = [&]<class Reducer>(Reducer, Value(&totals)[kWidth], const auto& lift) {
#pragma unroll
    for (Value& total : totals) {
      total = Reducer::identity();
    }
    reduce_columns_into<Reducer, Keep::Normally, In>(totals, input, rows, threadIdx.y, blockDim.y,
                                                     lift);
    const Value* const merged = merge_along_y<Reducer>(totals);
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      totals[j] = merged[threadIdx.x * kWidth + j];
    }
    __syncthreads();
  };

  Value centers[kWidth];
  reduce(typename Norm::Centering{}, centers,
         [](auto element, int64_t /*row*/, int /*j*/) { return math::cast<Value>(element); });
  const auto keep = [&](auto element, int j) {
    return Norm::keep(math::cast<Value>(element) - Norm::center(centers[j], rows.size));
  };
  Value scales[kWidth];
  reduce(math::Sum<Value>{}, scales,
         [&](auto element, int64_t /*row*/, int j) { return Norm::term(keep(element, j)); });
#pragma unroll
  for (Value& scale : scales) {
    scale = Norm::scale(scale, rows.size, args.epsilon);
  }

  for (int64_t row = threadIdx.y; row < rows.size; row += blockDim.y) {
    const Loaded<In, kWidth> loaded = load_vector<kWidth>(input + row * rows.stride);
    Vector<Value, kWidth> results;
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      results[j] = Norm::apply(keep(loaded[j], j), scales[j]);
    }
    store_vector(static_cast<Out*>(args.output) + start + row * rows.stride,
                 cast_vector<Out>(results));
  }
}

}  // namespace at::inline sconce::native::cuda
