#pragma once

#include <ATen/core/TensorBase.h>

// PyTorch's helpers for a back end's own `empty` kernels. The allocator decides the device.
namespace at::detail::inline sconce {

TORCH_API TensorBase empty_generic(IntArrayRef sizes, Allocator* allocator, DispatchKeySet keys,
                                   ScalarType dtype, std::optional<MemoryFormat> format);
TORCH_API TensorBase empty_strided_generic(IntArrayRef sizes, IntArrayRef strides,
                                           Allocator* allocator, DispatchKeySet keys,
                                           ScalarType dtype);

}  // namespace at::detail::inline sconce
