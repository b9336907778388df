#pragma once

#include <ATen/cuda/jit/Compiler.h>
#include <ATen/native/index/EmbeddingBag.h>

namespace at::inline sconce::native::cuda {

struct BagVariant {
  ScalarType dtype;
  uint8_t width;  ///< The elements in one access.
  math::BagMode mode;
};

at::cuda::jit::KernelSource kernel_source(const BagVariant& variant);

}  // namespace at::inline sconce::native::cuda
