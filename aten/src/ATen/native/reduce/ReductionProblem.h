#pragma once

// What the reductions, scans, sorts and normalisations hand to a back end. No result is empty.

#include <ATen/math/Normalizers.h>
#include <ATen/math/Pooling.h>
#include <ATen/math/Reducers.h>
#include <ATen/math/ReductionShape.h>
#include <c10/core/ScalarType.h>

namespace at::inline sconce::native {

/// Each is a reducer in ATen/math/Reducers.h.
#define SCONCE_FOR_EACH_REDUCER(_) \
  _(Sum)                           \
  _(Product) _(Largest) _(Smallest) _(All) _(Any) _(ArgMax) _(ArgMin) _(Moments) _(WideMoments)

#define SCONCE_ENUMERATOR(Name) Name,
enum class ReduceOp : uint8_t { SCONCE_FOR_EACH_REDUCER(SCONCE_ENUMERATOR) };
#undef SCONCE_ENUMERATOR

/// The narrowest of int32, int64, float and double that holds every value of `type`.
constexpr ScalarType widened(ScalarType type) {
  if (elementSize(type) >= 4) return type;
  return isFloatingType(type) ? kFloat : kInt;
}

struct ReductionProblem {
  ReduceOp op;
  ScalarType input_type;
  ScalarType value_type;  ///< What the reducer computes in: int32, int64, float or double.
  ScalarType result_type;
  const void* input;
  void* result;         ///< May be null.
  void* second_result;  ///< May be null. Int64 indices, or means in `value_type`.
  math::ReductionShape shape;
  math::Finish finish;
};

/// Running sums along contiguous lines.
struct ScanProblem {
  ScalarType input_type;
  ScalarType result_type;
  const void* input;
  void* result;
  math::Lines lines;
};

/// The first `keep` elements of each line in stable sorted order, and where they were.
struct SortProblem {
  ScalarType type;
  const void* input;
  void* values;
  int64_t* indices;
  math::Lines lines;
  int64_t keep;
  bool descending;
};

/// Each is a normaliser in ATen/math/Normalizers.h.
enum class NormalizeOp : uint8_t { Softmax, LogSoftmax, LayerNorm, RmsNorm };

struct NormalizeProblem {
  NormalizeOp op;
  ScalarType input_type;
  ScalarType result_type;  ///< No narrower than the input's.
  ScalarType parameter_type;
  const void* input;
  void* result;
  math::Lines lines;
  const void* weight = nullptr;  ///< One for each element of a line, or null.
  const void* bias = nullptr;
  double epsilon = 0;
};

/// Applies math::Standardize to a dense tensor.
struct StandardizeProblem {
  ScalarType type;
  ScalarType statistic_type;  ///< `parameter_type`, or as moments() gives.
  ScalarType parameter_type;  ///< `type` or widened(type).
  bool channels_last;
  const void* input;
  void* result;
  int64_t images;
  int64_t channels;
  int64_t pixels;
  math::ChannelParameters parameters;
};

/// Each is a pooling in ATen/math/Pooling.h.
enum class PoolOp : uint8_t { Max, Average, AdaptiveAverage };

struct PoolProblem {
  PoolOp op;
  ScalarType type;
  const void* input;
  void* result;
  math::PoolShape shape;
};

namespace cpu {
void run(const ReductionProblem& problem);
void run(const ScanProblem& problem);
void run(const SortProblem& problem);
void run(const NormalizeProblem& problem);
void run(const StandardizeProblem& problem);
void run(const PoolProblem& problem);
}  // namespace cpu

namespace cuda {
void run(const ReductionProblem& problem);
void run(const ScanProblem& problem);
void run(const SortProblem& problem);
void run(const NormalizeProblem& problem);
void run(const StandardizeProblem& problem);
void run(const PoolProblem& problem);
}  // namespace cuda

}  // namespace at::inline sconce::native
