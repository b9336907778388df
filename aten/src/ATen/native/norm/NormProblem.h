#pragma once

// What the normalisations hand to a back end. No result is empty.

#include <ATen/math/Normalizers.h>
#include <ATen/native/reduce/ReductionProblem.h>

namespace at::inline sconce::native {

/// Each is a normaliser in ATen/math/Normalizers.h.
enum class NormalizeOp : uint8_t {
  Softmax,
  LogSoftmax,
  SafeSoftmax,
  LayerNorm,
  RmsNorm,
  GroupNorm
};

struct NormalizeProblem {
  NormalizeOp op;
  ScalarType input_type;
  ScalarType result_type;  ///< No narrower than the input's.
  ScalarType parameter_type;
  const void* input;
  void* result;
  math::Lines lines;
  const void* weight = nullptr;  ///< One for each element of a line or each channel, or null.
  const void* bias = nullptr;
  double epsilon = 0;
  math::ChannelGroups groups = {};  ///< For GroupNorm, whose lines are shorter than 2^31.
  /// Of the next two, which get a number for each line. Undefined if they are not wanted.
  ScalarType statistic_type = ScalarType::Undefined;
  void* means = nullptr;
  void* inverse_deviations = nullptr;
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

namespace cpu {
void run(const NormalizeProblem& problem);
void run(const StandardizeProblem& problem);
}  // namespace cpu

namespace cuda {
void run(const NormalizeProblem& problem);
void run(const StandardizeProblem& problem);
}  // namespace cuda

}  // namespace at::inline sconce::native
