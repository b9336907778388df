#pragma once

#include <ATen/native/conv/ConvProblem.h>
#include <ATen/native/cuda/plan/DeviceViews.h>

namespace at::inline sconce::native::cuda {

/// [outer, channels, pixels, 1]: four dimensions, so that it can be channels-last.
inline Tensor view_of(void* data, int64_t outer, int64_t channels, ConvStrides strides,
                      ScalarType dtype) {
  return view_on_device(data, {outer, channels, strides.outer / channels, 1},
                        {strides.outer, strides.channel, strides.pixel, strides.pixel}, dtype);
}

inline Tensor input_view(const ConvProblem& p) {
  return view_of(p.input, p.shape.batch, p.shape.groups * p.shape.in_channels,
                 p.shape.input_strides(), p.dtype);
}

inline Tensor weight_view(const ConvProblem& p) {
  return view_of(p.weight, p.shape.groups * p.shape.out_channels, p.shape.in_channels,
                 p.shape.weight_strides(), p.dtype);
}

inline Tensor output_view(const ConvProblem& p) {
  return view_of(p.output, p.shape.batch, p.shape.groups * p.shape.out_channels,
                 p.shape.output_strides(), p.dtype);
}

}  // namespace at::inline sconce::native::cuda
