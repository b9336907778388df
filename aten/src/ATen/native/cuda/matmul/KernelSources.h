#pragma once

// The matrix kernels' sources, as pure functions, so that they can be compiled without a GPU.

#include <ATen/cuda/jit/Compiler.h>
#include <ATen/math/ConvShape.h>
#include <ATen/native/cuda/matmul/kernels/HopperArgs.h>
#include <c10/core/ScalarType.h>

#include <memory>

namespace at::inline sconce::cuda::jit {
class Kernel;
}

namespace at::inline sconce::native::cuda {

using at::cuda::jit::KernelSource;

KernelSource tiled_source(ScalarType dtype, TileShape shape, bool aligned_out);
KernelSource split_source(ScalarType dtype, SplitShape shape);
KernelSource few_channels_source(ScalarType dtype, FewChannelsShape shape);
KernelSource skinny_source(ScalarType dtype, int rows, int warps);
KernelSource small_gemm_source(ScalarType dtype);
KernelSource generic_gemm_source(ScalarType dtype);
KernelSource generic_conv_source(ScalarType dtype, ConvPass pass);
KernelSource repair_conv_source(ScalarType dtype, ConvPass pass);
KernelSource pause_source();

/// For the current device.
std::shared_ptr<const at::cuda::jit::Kernel> load(const KernelSource& source);

}  // namespace at::inline sconce::native::cuda
