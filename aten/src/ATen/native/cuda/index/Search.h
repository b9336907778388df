#pragma once

#include <ATen/cuda/jit/Compiler.h>
#include <c10/core/ScalarType.h>

namespace at::inline sconce::native::cuda {

struct SearchVariant {
  ScalarType dtype;
};

at::cuda::jit::KernelSource kernel_source(const SearchVariant& variant);

}  // namespace at::inline sconce::native::cuda
