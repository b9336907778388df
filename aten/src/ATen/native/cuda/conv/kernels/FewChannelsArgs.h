#pragma once

#include <ATen/ceil_div.h>
#include <ATen/native/cuda/matmul/kernels/HopperArgs.h>

namespace at::inline sconce::native::cuda {

struct FewChannelsArgs {
  TensorMap out_map;
  const unsigned short* input;
  const unsigned short* weight;
  const unsigned short* bias;  // Or null.
  int height, width;
  int out_height, out_channels;
  int pad_y, pad_x;
  int bands, strips;  // Patches down and across one image.
  int patches;
};

// In shared memory the few-channel kernel pads pixels so that one step of the filter along a row
// is one cell of 16 bytes.
struct FewChannelsShape {
  int channels;
  int filter_height, filter_width;
  int stride_y, stride_x;
  int rows;             // Of output per patch, each 64 pixels wide.
  bool planar = false;  // The input alone.

  constexpr int filter_cells() const { return ceil_div(filter_width, 2 * stride_x) * 2; }
  constexpr int patch_rows() const { return (rows - 1) * stride_y + filter_height; }
  constexpr int patch_cells() const { return 63 + filter_cells(); }
  constexpr int weight_bytes() const { return filter_height * filter_cells() * 64 * 16; }
  constexpr int patch_bytes() const { return patch_rows() * patch_cells() * 16; }
  // The bias needs 256 bytes; with more, memcheck, which cannot see that windows overlap, is quiet.
  constexpr int shared_bytes() const { return kBoxBytes + weight_bytes() + patch_bytes() + 1024; }
};

}  // namespace at::inline sconce::native::cuda
