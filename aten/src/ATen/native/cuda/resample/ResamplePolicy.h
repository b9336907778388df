#pragma once

#include <ATen/native/cuda/common/Card.h>
#include <ATen/native/cuda/pool/Lanes.h>
#include <ATen/native/cuda/resample/kernels/ResampleArgs.h>
#include <ATen/native/resample/ResampleProblem.h>

#include <optional>

namespace at::inline sconce::native::cuda {

template <class Variant, class Args>
struct ImageLaunch {
  Variant variant;
  LaunchConfig config;
  Args args;
};

/// For a filter that is not smooth.
struct ResampleVariant {
  ResampleFilter filter;
  uint8_t rank;
  ScalarType type;
  uint8_t width;
  StripKind kind;
  bool wide_index;
};

ImageLaunch<ResampleVariant, ResampleArgs> plan_resampling(const ResampleProblem& problem,
                                                           const Card& card);
KernelSource kernel_source(const ResampleVariant& variant);

/// One axis of a smooth filter's work.
struct SmoothPass {
  ResampleFilter filter;
  ScalarType from;
  ScalarType to;
  const void* input;
  void* output;
  SmoothShape shape;
};

struct SmoothVariant {
  ResampleFilter filter;
  ScalarType from;
  ScalarType to;
  Lanes lanes;
  bool wide_index;
};

ImageLaunch<SmoothVariant, SmoothArgs> plan_smoothing(const SmoothPass& pass, const Card& card);
std::vector<SmoothVariant> companions(const SmoothVariant& general);
KernelSource kernel_source(const SmoothVariant& variant);

struct SmoothRowsVariant {
  ResampleFilter filter;
  ScalarType type;
  uint8_t width;
};

/// Both axes at once, if the image shrinks and a row of it fits shared memory.
std::optional<ImageLaunch<SmoothRowsVariant, SmoothRowsArgs>> plan_smoothing_rows(
    const ResampleProblem& problem, const Card& card);
KernelSource kernel_source(const SmoothRowsVariant& variant);

struct GridSampleVariant {
  ResampleFilter filter;
  uint8_t rank;
  ScalarType type;
  uint8_t width;
  bool wide_index;
};

ImageLaunch<GridSampleVariant, GridSampleArgs> plan_grid_sampling(const GridSampleProblem& problem,
                                                                  const Card& card);
KernelSource kernel_source(const GridSampleVariant& variant);

}  // namespace at::inline sconce::native::cuda
