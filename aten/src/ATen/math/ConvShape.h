#pragma once

#include <c10/macros/Macros.h>

namespace at::inline sconce::native {

/// A convolution ties an input, a weight and an output together. A pass computes one of the three,
/// or its gradient, from the other two. A transposed convolution is the InputGradient pass.
enum class ConvPass : int { Forward, InputGradient, WeightGradient };

/// One spatial dimension. The default leaves the data as it is.
struct ConvAxis {
  int64_t in = 1;
  int64_t out = 1;
  int64_t filter = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;

  /// Where `tap` reads the input for output `position`; outside [0, in) lies padding.
  SCONCE_INLINE int64_t source(int64_t position, int64_t tap) const {
    return position * stride - padding + tap * dilation;
  }
  SCONCE_INLINE bool is_pointwise() const {
    return filter == 1 && stride == 1 && padding == 0 && in == out;
  }
};

/// The strides of a dense [outer, channel, pixels...] tensor, with its pixels counted as one index.
struct ConvStrides {
  int64_t outer, channel, pixel;
};

/// The three tensors are dense and share one memory format.
struct ConvShape {
  int64_t batch = 0;
  int64_t groups = 1;
  int64_t in_channels = 0;   ///< Per group.
  int64_t out_channels = 0;  ///< Per group.
  ConvAxis depth{}, height{}, width{};
  bool channels_last = false;

  SCONCE_INLINE int64_t in_pixels() const { return depth.in * height.in * width.in; }
  SCONCE_INLINE int64_t out_pixels() const { return depth.out * height.out * width.out; }
  SCONCE_INLINE int64_t taps() const { return depth.filter * height.filter * width.filter; }
  SCONCE_INLINE bool is_pointwise() const {
    return depth.is_pointwise() && height.is_pointwise() && width.is_pointwise();
  }

  SCONCE_INLINE ConvStrides input_strides() const {
    return dense(groups * in_channels, in_pixels());
  }
  SCONCE_INLINE ConvStrides weight_strides() const { return dense(in_channels, taps()); }
  SCONCE_INLINE ConvStrides output_strides() const {
    return dense(groups * out_channels, out_pixels());
  }

  SCONCE_INLINE ConvStrides dense(int64_t channels, int64_t pixels) const {
    return {channels * pixels, channels_last ? 1 : pixels, channels_last ? channels : 1};
  }
};

}  // namespace at::inline sconce::native
