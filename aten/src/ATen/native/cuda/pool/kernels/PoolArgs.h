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

struct VolumePoolArgs {
  const void* input;
  void* output;
  int64_t* indices;
  math::PoolShape shape;
  math::PoolAxis depth;
  Divider by_channel_groups;
  Divider by_width;
  Divider by_height;
  Divider by_depth;
};

}  // namespace at::inline sconce::native::cuda
