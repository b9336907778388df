#pragma once

// What the resamplings hand to a back end. No result is empty.

#include <ATen/math/GridSampling.h>
#include <c10/core/ScalarType.h>

namespace at::inline sconce::native {

#define SCONCE_ENUMERATOR(Name) Name,
enum class ResampleFilter : uint8_t { SCONCE_FOR_EACH_FILTER(SCONCE_ENUMERATOR) };
#undef SCONCE_ENUMERATOR

constexpr bool is_smooth(ResampleFilter filter) {
  return filter == ResampleFilter::SmoothLinear || filter == ResampleFilter::SmoothCubic;
}

/// Some axis changes. Only Nearest takes a dtype that is not floating.
struct ResampleProblem {
  ResampleFilter filter;
  ScalarType type;
  int64_t rank;  ///< How many of the axes, from the width back, are resampled.
  const void* input;
  void* result;
  math::ResampleShape shape;
};

/// The filter is not smooth, and is Cubic only for rank 2.
struct GridSampleProblem {
  ResampleFilter filter;
  ScalarType type;
  int64_t rank;
  const void* input;
  const void* grid;
  void* result;
  math::GridShape shape;
};

namespace cpu {
void run(const ResampleProblem& problem);
void run(const GridSampleProblem& problem);
}  // namespace cpu

namespace cuda {
void run(const ResampleProblem& problem);
void run(const GridSampleProblem& problem);
}  // namespace cuda

}  // namespace at::inline sconce::native
