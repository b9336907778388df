#pragma once

// Kernels' sources are pure functions, so that they can be compiled without a GPU.

#include <ATen/cuda/jit/Compiler.h>
#include <ATen/cuda/jit/Kernel.h>
#include <c10/core/ScalarType.h>

#include <memory>

namespace at::inline sconce::native::cuda {

using at::cuda::jit::instantiate;
using at::cuda::jit::KernelSource;

KernelSource pause_source();
KernelSource census_source(ScalarType dtype);

/// For the current device.
std::shared_ptr<const at::cuda::jit::Kernel> load(const KernelSource& source);

}  // namespace at::inline sconce::native::cuda
