#pragma once

// A problem's operands on the current device as tensors, for routes that use ordinary ops.

#include <ATen/ATen.h>
#include <c10/cuda/CUDAFunctions.h>

namespace at::inline sconce::native::cuda {

inline TensorOptions options_on_device(ScalarType dtype) {
  return TensorOptions().dtype(dtype).device(Device(kCUDA, c10::cuda::current_device()));
}

inline Tensor view_on_device(void* data, IntArrayRef sizes, IntArrayRef strides, ScalarType dtype) {
  return at::detail::from_blob({data, kCPU}, sizes, strides, options_on_device(dtype), {},
                               /*device_is_known=*/true);
}

inline Tensor flat_view(void* data, int64_t count, ScalarType dtype) {
  return view_on_device(data, {count}, {1}, dtype);
}

/// A copy of `view` that zeros extend to `sizes`.
inline Tensor padded_copy(const Tensor& view, IntArrayRef sizes,
                          MemoryFormat format = MemoryFormat::Contiguous) {
  const Tensor padded = at::empty(sizes, view.options(), format);
  Tensor inner = padded;
  for (int64_t dim = 0; dim < view.dim(); ++dim) {
    if (sizes[dim] > view.size(dim)) inner.slice(dim, view.size(dim)).zero_();
    inner = inner.narrow(dim, 0, view.size(dim));
  }
  inner.copy_(view);
  return padded;
}

}  // namespace at::inline sconce::native::cuda
