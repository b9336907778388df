#pragma once

#include <ATen/math/BatchRows.h>
#include <ATen/native/cuda/common/kernels/Divider.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kIndexThreads = 256;
inline constexpr int kIndexItemsPerThread = 4;

enum class IndexStep { Gather, Assign, Add, Multiply, Maximum, Minimum, Check };

/// Dimensions are innermost first. Strides count the kernel's elements.
template <int kDims, int kMaxIndices>
struct IndexArgs {
  static constexpr int kMaxDims = kDims;

  struct Index {
    const void* data;
    int64_t limit;
    int64_t step;
    int64_t strides[kMaxDims];
  };

  int64_t count;
  void* indexed;
  void* direct;
  uint64_t factor;  ///< The bits of one element.
  math::BatchRows rows;
  bool checks_first;  ///< Each block looks at every index, of which it has a thread for each.
  Divider sizes[kMaxDims];
  int64_t indexed_strides[kMaxDims];
  int64_t direct_strides[kMaxDims];
  Index indices[kMaxIndices];
};

/// A launch takes longer the more bytes it passes, so the usual case has a struct of its own.
using SmallIndexArgs = IndexArgs<3, 1>;
using LargeIndexArgs = IndexArgs<16, 16>;

}  // namespace at::inline sconce::native::cuda
