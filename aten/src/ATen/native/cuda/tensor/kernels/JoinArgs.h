#pragma once

#include <ATen/native/cuda/common/kernels/Divider.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kJoinThreads = 256;
inline constexpr int kMaxJoinAxes = 4;

/// One source, as rows that are contiguous on both sides. Counts and strides are in bytes, or in
/// elements if the dtypes differ, and all are below 2^31.
struct JoinSource {
  const void* from;
  void* to;
  uint32_t count;
  uint32_t first_block;
};

struct JoinAxis {
  Divider below;  ///< The length of a row, or the size of the axis before this
  uint32_t from_stride;
  uint32_t to_stride;
};

template <int kAxes>
struct JoinPiece : JoinSource {
  JoinAxis axes[kAxes];
};
template <>
struct JoinPiece<0> : JoinSource {};

/// The pieces travel with the launch, in this many bytes, or else lie in a table on the device.
inline constexpr int kFewPiecesBytes = 480;
inline constexpr int kManyPiecesBytes = 3840;

struct JoinArgs {
  const void* table;
  int pieces;
  uint32_t per_block;  ///< A multiple of 16
};

}  // namespace at::inline sconce::native::cuda
