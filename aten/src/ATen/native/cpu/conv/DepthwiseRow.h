#pragma once

#include <ATen/math/ConvShape.h>

namespace at::inline sconce::native::cpu {

/// One row of a depthwise convolution, on pixels whose channels are adjacent. Pitches are in
/// floats.
struct DepthwiseRow {
  const float* input;  ///< The first pixel that is no padding, of the first such row.
  int64_t input_pitch, input_row_pitch;
  int64_t input_rows, input_columns;  ///< What lies outside them is padding.
  int64_t fresh_rows;                 ///< How many of the last are not in the cache yet.
  int64_t left;                       ///< The column of the first result's first tap.
  const float* bias;
  const float* taps;  ///< Those of the first row of the input.
  int64_t tap_pitch;
  float* output;
  int64_t output_pitch, pixels;
  int64_t channels;  ///< At least kMostLanes.
};

void convolve_row(const DepthwiseRow& row, const ConvAxis& width);

}  // namespace at::inline sconce::native::cpu
