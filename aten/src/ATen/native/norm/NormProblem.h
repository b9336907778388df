#pragma once

// What the normalisations hand to a back end. No result is empty.

#include <ATen/math/Normalizers.h>
#include <ATen/native/reduce/ReductionProblem.h>

#include <functional>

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
  bool has_later_dims = false;  ///< A softmax's `lines.inner` may then be anything in another call.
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

/// As Anchor::Launch. The second is for a group norm, and finds the statistics first.
bool run(NormalizeProblem problem, Stages& stages);
bool run(StandardizeProblem problem, Stages& stages);

/// Runs `method(false)`; or `method(true)`, the other way, if only that has its kernels compiled.
void run_either_way(const std::function<void(bool)>& method);
}  // namespace cuda

}  // namespace at::inline sconce::native
