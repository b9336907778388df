#pragma once

#include <ATen/native/cuda/matmul/kernels/HopperArgs.h>
#include <ATen/native/cuda/plan/KernelSources.h>

#include <fmt/format.h>

namespace at::inline sconce::native::cuda {

const char* packed_format(ScalarType dtype);

/// A kernel whose first template argument is a format of Packed16.cuh.
template <class... Values>
KernelSource packed_kernel(std::string_view header, std::string_view name, ScalarType dtype,
                           Values... values) {
  return instantiate(header, name, {packed_format(dtype), fmt::to_string(values)...});
}

KernelSource for_hopper(KernelSource source);

KernelSource tiled_source(ScalarType dtype, TileShape shape, bool aligned_out);
KernelSource split_source(ScalarType dtype, SplitShape shape);
KernelSource skinny_source(ScalarType dtype, int rows, int warps);
KernelSource small_gemm_source(ScalarType dtype);
KernelSource generic_gemm_source(ScalarType dtype);

}  // namespace at::inline sconce::native::cuda
