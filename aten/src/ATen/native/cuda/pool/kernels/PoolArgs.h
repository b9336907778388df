#pragma once

#include <ATen/math/Pooling.h>
#include <ATen/native/cuda/common/kernels/Divider.h>

namespace at::inline sconce::native::cuda {

struct PoolArgs {
  const void* input;
  void* output;
  math::PoolShape shape;
  Divider by_channel_vectors;
  Divider by_width;
  Divider by_row_groups;
};

}  // namespace at::inline sconce::native::cuda
