#pragma once

// What the elementwise kernels and the host code that launches them agree on.
#include <ATen/native/cuda/common/kernels/Divider.h>
#include <ATen/native/cuda/common/kernels/VectorBytes.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kElementwiseThreads = 256;

/// How a thread gets one operand's share of consecutive output elements.
enum class Access : uint8_t {
  Number,             ///< From the launch's arguments
  Position,           ///< Computed: it is the offset itself
  Aligned,            ///< One vector access
  Shifted,            ///< Consecutive, but at any alignment
  Splat,              ///< One element for them all
  Strided,            ///< An access each
  Transposed,         ///< Consecutive along dimension 1, so by way of shared memory
  TransposedShifted,  ///< The same, at any alignment
};

constexpr bool is_transposed(Access access) { return access >= Access::Transposed; }

/// Everything is a 64-bit word, so the host can lay this out for any rank and operand count.
template <int kRank, int kOperands>
struct ElementwiseArgs {
  struct Dimension {
    Divider size;  ///< In tiles, for the first two dimensions of a tiled kernel
    int64_t strides[kOperands];
  };

  int64_t extents[2];  ///< The elements before the first whole vector, and all; or a tiled plane's
  uint64_t operands[kOperands];
  Dimension dims[kRank];
};

}  // namespace at::inline sconce::native::cuda
