#pragma once

#include <ATen/math/Expression.h>
#include <ATen/native/cuda/matmul/kernels/HopperArgs.h>
#include <ATen/native/cuda/plan/KernelSources.h>

#include <fmt/format.h>

namespace at::inline sconce::native::cuda {

const char* packed_format(ScalarType dtype);

/// Like instantiate(), with the activation compiled in: the kernel's first template argument is a
/// type whose `apply` takes a sum and gives the result.
KernelSource activating_kernel(std::string_view header, std::string_view name,
                               const Expression* activation,
                               std::initializer_list<std::string_view> arguments);

/// One whose second template argument is a format of Packed16.cuh.
template <class... Values>
KernelSource packed_kernel(std::string_view header, std::string_view name, ScalarType dtype,
                           const Expression* activation, Values... values) {
  return activating_kernel(header, name, activation,
                           {packed_format(dtype), fmt::to_string(values)...});
}

KernelSource for_hopper(KernelSource source);

KernelSource tiled_source(ScalarType dtype, const Expression* activation, TileShape shape,
                          bool aligned_out);
KernelSource split_source(ScalarType dtype, const Expression* activation, SplitShape shape);
KernelSource thin_source(ScalarType dtype, const Expression* activation, int chunks,
                         bool adds_residual);
KernelSource skinny_source(ScalarType dtype, const Expression* activation, int rows, int warps);
KernelSource small_gemm_source(ScalarType dtype, const Expression* activation);
KernelSource generic_gemm_source(ScalarType dtype, const Expression* activation);

}  // namespace at::inline sconce::native::cuda
