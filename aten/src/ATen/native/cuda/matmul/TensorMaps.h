#pragma once

// The copy engine's descriptions of 16-bit tensors. A plan encodes them once and rebinds them per
// call.

#include <ATen/math/ConvShape.h>
#include <ATen/native/cuda/matmul/kernels/HopperArgs.h>

#include <initializer_list>

namespace at::inline sconce::native::cuda {

/// Whether the current device has wgmma and the tensor copy engine.
bool is_hopper();

struct MapAxis {
  int64_t size;
  int64_t stride;  ///< In elements; a multiple of 8.
  unsigned box = 1;
};

/// A tensor whose innermost `width` elements are adjacent, moved in boxes kBoxWidth wide.
TensorMap tiled_map(int64_t width, std::initializer_list<MapAxis> axes);

/// Whether the copy engine can follow a filter along this axis.
bool can_gather(const ConvAxis& axis);

/// A channels-last input, gathered for `pixels` output positions at a time.
TensorMap gather_map(const ConvShape& shape, unsigned pixels);

/// `data` must be aligned to 16 bytes.
void bind(TensorMap& map, const void* data);

}  // namespace at::inline sconce::native::cuda
