#pragma once

#include <ATen/cuda/jit/Compiler.h>

namespace at::inline sconce::native::cuda {

struct NonzeroVariant {
  bool writes;
};

at::cuda::jit::KernelSource kernel_source(const NonzeroVariant& variant);

}  // namespace at::inline sconce::native::cuda
