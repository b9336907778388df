#pragma once

// A problem's operands on the current device as tensors, for routes that use ordinary ops.

#include <ATen/ATen.h>
#include <ATen/native/conv/ConvProblem.h>
#include <ATen/native/matmul/GemmProblem.h>
#include <c10/cuda/CUDAFunctions.h>

namespace at::inline sconce::native::cuda {

inline TensorOptions options_on_device(ScalarType dtype) {
  return TensorOptions().dtype(dtype).device(Device(kCUDA, c10::cuda::current_device()));
}

inline Tensor view_on_device(void* data, IntArrayRef sizes, IntArrayRef strides, ScalarType dtype) {
  return at::detail::from_blob({data, kCPU}, sizes, strides, options_on_device(dtype), {},
                               /*device_is_known=*/true);
}

/// `sizes` are the batch, the rows and the columns.
inline Tensor view_of(const Matrix& matrix, IntArrayRef sizes, ScalarType dtype) {
  return view_on_device(matrix.data, sizes,
                        {matrix.batch_stride, matrix.row_stride(), matrix.column_stride()}, dtype);
}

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
