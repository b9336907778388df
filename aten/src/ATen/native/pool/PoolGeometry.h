#pragma once

// The checks of a pooling's sizes. `rank` is how many of the last dimensions it pools.

#include <ATen/core/Tensor.h>
#include <ATen/math/Pooling.h>

namespace at::inline sconce::native {

struct PoolGeometry {
  int64_t rank;
  math::PoolAxis depth;
  math::PoolShape shape;  ///< Without its images and channels.
};

void check_images(const Tensor& self, int64_t rank, bool may_lack_channels);

/// A list may give one number for all the axes.
PoolGeometry sliding_geometry(const Tensor& self, int64_t rank, IntArrayRef kernel_size,
                              IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
                              bool ceil_mode);

/// `self` has passed check_images().
PoolGeometry adaptive_geometry(const Tensor& self, int64_t rank, IntArrayRef output_size);

}  // namespace at::inline sconce::native
