#pragma once

#include <ATen/cuda/jit/Compiler.h>

namespace at::inline sconce::native::cuda {

struct TakeKeyVariant {
  uint8_t only = 0;
};

at::cuda::jit::KernelSource kernel_source(const TakeKeyVariant& variant);

}  // namespace at::inline sconce::native::cuda
