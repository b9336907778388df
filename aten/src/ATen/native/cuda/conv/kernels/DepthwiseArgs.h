#pragma once

#include <ATen/math/ConvShape.h>
#include <ATen/native/cuda/common/kernels/Divider.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kDepthwiseThreads = 128;

// What is compiled in. A thread has `lanes` adjacent channels of `across` adjacent pixels.
struct DepthwiseShape {
  int lanes, across;
  int filter_height, filter_width, stride_y, stride_x;
  bool channels_last, adds_residual;
};

// A *group* is a thread's channels, a *strip* its columns, and a *band* its rows.
struct DepthwiseArgs {
  const void *input, *weight;
  const void *bias, *residual;  // Either may be null.
  void* output;
  int images, channels;
  int height, width, out_height, out_width;
  int pad_y, pad_x;
  int band_rows;
  int groups_in_block;  // At most.
  Divider by_groups, by_strips, by_bands;
};

}  // namespace at::inline sconce::native::cuda
