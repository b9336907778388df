#pragma once

#include <ATen/math/ConvShape.h>
#include <ATen/native/cuda/matmul/kernels/GenericProductArgs.h>

namespace at::inline sconce::native::cuda {

struct ConvOperands {
  ConvShape shape;
  void* input;
  void* weight;
  void* output;
};

struct GenericConvArgs {
  ProductSizes sizes;
  ConvOperands operands;
};

inline constexpr int kRepairBytes = 32;  // Of results, for each thread.

struct RepairConvArgs {
  ConvOperands operands;
  const void *bias, *residual;  // Either may be null.
  void* result;                 // One of the operands, aligned to 16 bytes.
  int64_t count;
  double largest;  // Finite value of the dtype.
};

}  // namespace at::inline sconce::native::cuda
