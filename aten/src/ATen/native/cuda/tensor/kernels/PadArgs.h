#pragma once

#include <ATen/math/Padding.h>
#include <ATen/native/cuda/common/kernels/Divider.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kPadThreads = 256;
inline constexpr int kPadVectorsPerThread = 2;

/// Counts are in words: the most bytes that always move together.
struct PadArgs {
  const void* input;
  void* result;
  int64_t count;
  uint64_t constant;
  math::PadShape shape;
  Divider outputs[math::kMaxPadAxes];
};

}  // namespace at::inline sconce::native::cuda
