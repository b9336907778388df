#pragma once

// What a row of a norm reads and writes besides its elements.

#include <ATen/native/cuda/common/kernels/CachePolicy.cuh>
#include <ATen/native/cuda/norm/kernels/NormArgs.h>
#include <ATen/native/cuda/reduce/kernels/ReduceLoops.cuh>

namespace at::inline sconce::native::cuda {

template <int kWidth, bool kAligned, class T>
__device__ __forceinline__ Vector<T, kWidth> load_parameters(const T* first) {
  constexpr int kPiece = 16 / sizeof(T);
  if constexpr (kAligned) return load_vector<kWidth>(first);
  Vector<T, kWidth> parameters;
  if constexpr (kWidth >= kPiece) {
    Vector<T, kPiece> pieces[kWidth / kPiece];
#pragma unroll
    for (int j = 0; j < kWidth / kPiece; ++j) pieces[j] = Straddling<T>(first + j * kPiece);
    memcpy(&parameters, pieces, sizeof(parameters));
  } else {
#pragma unroll
    for (int j = 0; j < kWidth; ++j) parameters[j] = first[j];
  }
  return parameters;
}

/// For the kWidth elements from `position` on, which share their channel if kAligned.
template <int kWidth, bool kAligned, class T>
__device__ __forceinline__ Vector<T, kWidth> load_by_channel(const T* channels, Divider by_pixels,
                                                             int position) {
  Vector<T, kWidth> parameters;
#pragma unroll
  for (int j = 0; j < kWidth; ++j) {
    parameters[j] = channels[by_pixels.quotient(position + (kAligned ? 0 : j))];
  }
  return parameters;
}

/// A model's come from memory, and would be asked for only once the row's statistics are known.
template <class Param>
__device__ __forceinline__ void prefetch_parameters(const void* parameters, int64_t count) {
  constexpr int kPerSector = 32 / sizeof(Param);
  if (blockIdx.x != 0) return;
#pragma unroll 1
  for (int i = (threadIdx.y * blockDim.x + threadIdx.x) * kPerSector; i < count;
       i += blockDim.x * blockDim.y * kPerSector)
    prefetch(static_cast<const Param*>(parameters) + i);
}

/// kWeighted and kBiased say whether there are weights and biases.
template <class Norm, class Param, bool kWeighted, bool kBiased>
class NormRow {
  using Value = typename Norm::Value;

 public:
  __device__ __forceinline__ NormRow(const NormalizeArgs& args, int64_t row)
      : args_(args),
        row_(row),
        first_parameter_(Norm::kByChannel ? args.groups.first_channel(row) : 0) {}

  /// The results for the elements from `position` on.
  template <bool kAligned, int kWidth>
  __device__ __forceinline__ Vector<Value, kWidth> finish(int64_t position,
                                                          Vector<Value, kWidth> kept,
                                                          Value scale) const {
    Loaded<Param, kWidth> weights;
    Loaded<Param, kWidth> biases;
    if constexpr (kWeighted) weights = load<kWidth, kAligned>(args_.weight, position);
    if constexpr (kBiased) biases = load<kWidth, kAligned>(args_.bias, position);
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      kept[j] = Norm::apply(kept[j], scale);
      if constexpr (kWeighted) kept[j] *= math::cast<Value>(weights[j]);
      if constexpr (kBiased) kept[j] += math::cast<Value>(biases[j]);
    }
    return kept;
  }

  template <class Out, class Target>
  __device__ __forceinline__ void store_one(Target output, int64_t position, Value kept,
                                            Value scale) const {
    write_vector<Out>(output + position, finish<true>(position, Vector<Value, 1>{kept}, scale));
  }

  /// For one of the row's threads to call.
  __device__ __forceinline__ void store_statistics(Value mean, Value inverse_deviation) const {
    using Statistic = typename Norm::Statistic;
    if constexpr (!math::is_same<Statistic, void>) {
      static_cast<Statistic*>(args_.means)[row_] = math::cast<Statistic>(mean);
      static_cast<Statistic*>(args_.inverse_deviations)[row_] =
          math::cast<Statistic>(inverse_deviation);
    }
  }

  /// After an overflow: each of the row's threads finds the statistics alone, and writes its share.
  template <class Out, class Source, class Target>
  __device__ __forceinline__ void normalize_large(Source input, Target output, int64_t length,
                                                  unsigned lane, unsigned lanes) const {
    const math::LargeLine<Norm> line(input, length, Value(args_.epsilon));
    if (lane == 0 && length > 0) store_statistics(line.mean(), line.inverse_deviation());
#pragma unroll 1
    for (int64_t i = lane; i < length; i += lanes) {
      store_one<Out>(output, i, line.keep(math::cast<Value>(input[i])), line.scale());
    }
  }

 private:
  template <int kWidth, bool kAligned>
  __device__ __forceinline__ Vector<Param, kWidth> load(const void* all, int64_t position) const {
    const Param* const first = static_cast<const Param*>(all) + first_parameter_;
    if constexpr (Norm::kByChannel) {
      return load_by_channel<kWidth, kAligned>(first, args_.by_pixels, static_cast<int>(position));
    } else {
      return load_parameters<kWidth, kAligned>(first + position);
    }
  }

  const NormalizeArgs& args_;
  int64_t row_;
  int64_t first_parameter_;
};

}  // namespace at::inline sconce::native::cuda
