#pragma once

#include <ATen/cuda/jit/Compiler.h>
#include <ATen/math/Sampling.h>
#include <c10/core/ScalarType.h>

namespace at::inline sconce::native::cuda {

struct TakeKeyVariant {
  uint8_t only = 0;
};

struct CheckChancesVariant {
  ScalarType dtype;
  math::Chances kind;
};

struct PickVariant {
  uint8_t only = 0;
};

at::cuda::jit::KernelSource kernel_source(const TakeKeyVariant& variant);
at::cuda::jit::KernelSource kernel_source(const CheckChancesVariant& variant);
at::cuda::jit::KernelSource kernel_source(const PickVariant& variant);

}  // namespace at::inline sconce::native::cuda
