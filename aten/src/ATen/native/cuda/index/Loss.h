#pragma once

#include <ATen/cuda/jit/Compiler.h>
#include <ATen/native/cuda/index/kernels/LossArgs.h>
#include <c10/core/ScalarType.h>

namespace at::inline sconce::native::cuda {

struct LossVariant {
  ScalarType dtype;
  LossStep step;
};

at::cuda::jit::KernelSource kernel_source(const LossVariant& variant);

}  // namespace at::inline sconce::native::cuda
