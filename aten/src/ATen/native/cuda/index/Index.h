#pragma once

#include <ATen/cuda/jit/Compiler.h>
#include <ATen/native/index/IndexProblem.h>

namespace at::inline sconce::native::cuda {

struct IndexVariant {
  uint16_t int32_indices;  ///< A bit per index tensor.
  IndexAction action;
  ScalarType dtype;  ///< Undefined where elements are only moved.
  uint8_t bytes;     ///< Of the kernel's element, which may span several of the tensor's.
  uint8_t rank;
  uint8_t index_count;
  bool wide;
  bool has_direct;
  bool wraps;
};

/// Takes a problem whose loop has been simplified.
IndexVariant choose_variant(const IndexProblem& problem, bool general = false);
std::vector<IndexVariant> companions(const IndexVariant& general);
at::cuda::jit::KernelSource kernel_source(const IndexVariant& variant);

}  // namespace at::inline sconce::native::cuda
