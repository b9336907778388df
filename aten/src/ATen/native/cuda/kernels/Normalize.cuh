#pragma once

#include <ATen/math/Normalizers.h>
#include <ATen/native/cuda/kernels/Collective.cuh>
#include <ATen/native/cuda/kernels/ReduceLoops.cuh>
#include <c10/cuda/LaunchContext.h>

namespace at::inline sconce::native::cuda {

template <int kWidth, bool kAligned, class T>
__device__ __forceinline__ Vector<T, kWidth> load_parameters(const void* base, int64_t position) {
  const T* const first = static_cast<const T*>(base) + position;
  if constexpr (kAligned) {
    return load_vector<kWidth>(first);
  } else {
    Vector<T, kWidth> parameters;
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      parameters[j] = first[j];
    }
    return parameters;
  }
}

/// Finishes kWidth elements of a row and stores them at row[position].
template <class Norm, class Param, bool kAligned, int kWidth, class Value, class Out>
__device__ __forceinline__ void store_normalized(const NormalizeArgs& args, Out* row,
                                                 int64_t position, Vector<Value, kWidth> values,
                                                 Value scale) {
#pragma unroll
  for (int j = 0; j < kWidth; ++j) {
    values[j] = Norm::apply(values[j], scale);
  }
  if (Norm::kAffine && args.weight != nullptr) {
    const auto weights = load_parameters<kWidth, kAligned, Param>(args.weight, position);
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      values[j] *= math::cast<Value>(weights[j]);
    }
  }
  if (Norm::kAffine && args.bias != nullptr) {
    const auto biases = load_parameters<kWidth, kAligned, Param>(args.bias, position);
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      values[j] += math::cast<Value>(biases[j]);
    }
  }
  store_vector(row + position, cast_vector<Out>(values));
}

/// Reads each row once and holds it in registers: up to kVectors vectors for each threadIdx.x, in
/// each block of a cluster. Unless kAligned, the first threads also hold an edge element each.
template <class Norm, class In, class Out, class Param, int kWidth, int kVectors, bool kAligned,
          bool kClustered>
__global__ void __launch_bounds__(max_row_threads(sizeof(typename Norm::Value) * kWidth * kVectors))
    normalize_held_rows(const c10::cuda::LaunchContext context, const NormalizeArgs args) {
  using Value = typename Norm::Value;
  using Centering = typename Norm::Centering;
  using Sum = math::Sum<Value>;
  context.begin();
  if constexpr (kClustered) {
    Cluster::announce();
  }
  const int64_t row = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  const int length = row < args.lines.outer ? static_cast<int>(args.lines.length) : 0;
  const In* const input = static_cast<const In*>(args.input) + row * length;
  const RowParts<kWidth, int> parts(kAligned ? nullptr : input, length);
  const int lanes = blockDim.x;
  const int lane = (kClustered ? blockIdx.y * kVectors * lanes : 0) + threadIdx.x;
  const bool has_edge = !kAligned && lane < parts.edges;
  const auto for_each_held = [&](const auto& body) {
#pragma unroll
    for (int k = 0; k < kVectors; ++k) {
      if (lane + k * lanes < parts.vectors) {
        body(k, parts.vector_position(lane + k * lanes));
      }
    }
  };

  Vector<In, kWidth> loaded[kVectors] = {};
  for_each_held([&](int k, int position) { loaded[k] = load_once<kWidth>(input + position); });
  Value edge = has_edge ? math::cast<Value>(input[parts.edge_position(lane)]) : 0;
  Vector<Value, kWidth> held[kVectors];
#pragma unroll
  for (int k = 0; k < kVectors; ++k) {
    held[k] = cast_vector<Value>(loaded[k]);
  }
  if constexpr (kClustered) {
    Cluster::wait();
  }

  Value center = 0;
  if constexpr (Norm::kCentered) {
    Value merged = has_edge ? edge : Centering::identity();
    for_each_held([&](int k, int /*position*/) {
      const auto element = [&](int j) { return held[k][j]; };
      merged = Centering::merge(merged, math::merge_tree<Centering, kWidth>(element));
    });
    merged = merge_along_x<Centering, 0>(merged);
    if constexpr (kClustered) {
      merged = Cluster::merge<Centering, 0>(merged);
    }
    center = Norm::center(merged, length);
  }

  edge = Norm::keep(edge - center);
  Value sum = has_edge ? Norm::term(edge) : 0;
  for_each_held([&](int k, int /*position*/) {
    sum += math::merge_tree<Sum, kWidth>([&](int j) {
      held[k][j] = Norm::keep(held[k][j] - center);
      return Norm::term(held[k][j]);
    });
  });
  sum = merge_along_x<Sum, 1>(sum);
  if constexpr (kClustered) {
    sum = Cluster::merge<Sum, 1>(sum);
  }
  const Value scale = Norm::scale(sum, length, args.epsilon);

  Out* const output = static_cast<Out*>(args.output) + row * length;
  for_each_held([&](int k, int position) {
    store_normalized<Norm, Param, kAligned>(args, output, position, held[k], scale);
  });
  if (has_edge) {
    store_normalized<Norm, Param, true>(args, output, parts.edge_position(lane),
                                        Vector<Value, 1>{edge}, scale);
  }
}

/// For rows too long to hold: a block reads its row three times.
template <class Norm, class In, class Out, class Param, int kWidth>
__global__ void __launch_bounds__(1024)
    normalize_long_rows(const c10::cuda::LaunchContext context, const NormalizeArgs args) {
  using Value = typename Norm::Value;
  using Centering = typename Norm::Centering;
  using Sum = math::Sum<Value>;
  context.begin();
  const int64_t length = args.lines.length;
  const In* const input = static_cast<const In*>(args.input) + blockIdx.x * length;
  Out* const output = static_cast<Out*>(args.output) + blockIdx.x * length;

  Value center = 0;
  if constexpr (Norm::kCentered) {
    const Value merged = reduce_row<Centering, kWidth>(
        input, length, 1, threadIdx.x, blockDim.x,
        [](In element, int64_t /*position*/) { return math::cast<Value>(element); });
    center = Norm::center(merge_along_x<Centering, 0>(merged), length);
  }
  const auto keep = [&](In element) { return Norm::keep(math::cast<Value>(element) - center); };
  const Value sum = reduce_row<Sum, kWidth>(
      input, length, 1, threadIdx.x, blockDim.x,
      [&](In element, int64_t /*position*/) { return Norm::term(keep(element)); });
  const Value scale = Norm::scale(merge_along_x<Sum, 1>(sum), length, args.epsilon);

  const RowParts<kWidth, int64_t> parts(input, length);
  for (int64_t i = threadIdx.x; i < parts.vectors; i += blockDim.x) {
    const auto loaded = load_once<kWidth>(input + parts.vector_position(i));
    Vector<Value, kWidth> kept;
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      kept[j] = keep(loaded[j]);
    }
    store_normalized<Norm, Param, false>(args, output, parts.vector_position(i), kept, scale);
  }
  if (threadIdx.x < parts.edges) {
    const int64_t position = parts.edge_position(threadIdx.x);
    store_normalized<Norm, Param, true>(args, output, position,
                                        Vector<Value, 1>{keep(input[position])}, scale);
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
    reduce_columns_into<Reducer>(totals, input, rows, threadIdx.y, blockDim.y, lift);
    const Value* const merged = merge_along_y<Reducer>(totals);
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      totals[j] = merged[threadIdx.x * kWidth + j];
    }
    __syncthreads();
  };

  Value centers[kWidth];
  reduce(typename Norm::Centering{}, centers,
         [](In element, int64_t /*row*/, int /*j*/) { return math::cast<Value>(element); });
  const auto keep = [&](In element, int j) {
    return Norm::keep(math::cast<Value>(element) - Norm::center(centers[j], rows.size));
  };
  Value scales[kWidth];
  reduce(math::Sum<Value>{}, scales,
         [&](In element, int64_t /*row*/, int j) { return Norm::term(keep(element, j)); });
#pragma unroll
  for (Value& scale : scales) {
    scale = Norm::scale(scale, rows.size, args.epsilon);
  }

  for (int64_t row = threadIdx.y; row < rows.size; row += blockDim.y) {
    const auto loaded = load_once<kWidth>(input + row * rows.stride);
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
