#pragma once

#include <ATen/cuda/jit/Compiler.h>
#include <ATen/native/attention/AppendToCache.h>

namespace at::inline sconce::native::cuda {

/// Whether each half of every head is aligned vectors.
bool moves_in_vectors(const CacheAppendProblem& problem);

struct AppendToCacheVariant {
  ScalarType dtype;
};

at::cuda::jit::KernelSource kernel_source(const AppendToCacheVariant& variant);

}  // namespace at::inline sconce::native::cuda
