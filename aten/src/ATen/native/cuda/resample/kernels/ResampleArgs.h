#pragma once

#include <ATen/math/GridSampling.h>
#include <ATen/native/cuda/common/kernels/Divider.h>

namespace at::inline sconce::native::cuda {

/// Which elements of an output row a thread makes.
enum class StripKind : uint8_t {
  Channels,  ///< Adjacent channels of one pixel: vector loads and a vector store
  Adjacent,  ///< Adjacent elements of several pixels: a vector store
  Spread,    ///< For rows that no vector divides: elements as far apart as the row has strips
};

struct ResampleArgs {
  const void* input;
  void* output;
  math::ResampleShape shape;
  int64_t band_rows;
  Divider by_channels;
  Divider by_strips;
  Divider by_bands;
  Divider by_depth;
};

/// Contiguous [outer, axis, inner].
struct SmoothShape {
  int64_t outer;
  math::ResampleAxis axis;
  int64_t inner;
};

struct SmoothArgs {
  const void* input;
  void* output;
  SmoothShape shape;
  Divider by_inner_groups;
  Divider by_output;
};

struct SmoothRowsArgs {
  const void* input;
  void* output;
  math::ResampleShape shape;
  Divider by_height;
  Divider by_channels;
};

struct GridSampleArgs {
  const void* input;
  const void* grid;
  void* output;
  math::GridShape shape;
  int64_t share;  ///< How many channels of a point one team makes.
  Divider by_points;
  Divider by_shares;
};

}  // namespace at::inline sconce::native::cuda
