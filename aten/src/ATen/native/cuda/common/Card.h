#pragma once

// What a launch policy speaks of. A policy is a pure function of the problem and the card, and says
// which kernel runs on what grid.

#include <ATen/cuda/jit/Compiler.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>

namespace at::inline sconce::native::cuda {

using at::cuda::jit::KernelSource;
using c10::cuda::LaunchConfig;

/// Of a multiprocessor's shared memory, the driver takes so much for each block.
inline constexpr int kReservedSharedBytes = 1024;

struct Card {
  int64_t multiprocessors;
  bool has_clusters;  ///< Compute capability 9, which also brings dependent launch.
  /// Asks for the general kernel: one whose variant no size or alignment decides.
  bool general = false;
};

}  // namespace at::inline sconce::native::cuda
