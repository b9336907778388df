#pragma once

#include <ATen/native/cuda/common/kernels/TensorMap.h>

// Arguments and shared-memory budgets of the Hopper matrix kernels, for host and device.
namespace at::inline sconce::native::cuda {

// Operands move in boxes whose rows are 64 elements: one 128-byte swizzle span.
inline constexpr int kBoxWidth = 64;
inline constexpr int kBoxRowBytes = 128;
inline constexpr int kBoxBytes = 64 * kBoxRowBytes;
inline constexpr int kGroupThreads = 128;  // One warpgroup.

// Where a filter meets a channels-last image.
struct Window {
  int out_height, out_width;
  int stride_y, stride_x;
  int pad_y, pad_x;
  int dilation_y, dilation_x;
  int filter_width;
};

// input * transpose(weight). A row of the input is a row of a matrix or, when `gathers`, the pixels
// under the filter at one output position.
struct Factors {
  TensorMap input_map, weight_map;
  int steps_per_tap;  // A step multiplies kBoxWidth channels.
  int steps;
  int step_bytes;  // Less than a stage if all the rows fill less than a tile.
  Window window;
  bool gathers;
};

// out[rows, columns] = activation(one product or the sum of two + bias + residual).
struct ImplicitGemmArgs {
  Factors products[2];  // The second may have no steps.
  TensorMap out_map, residual_map;
  const unsigned short* bias;      // Or null.
  const unsigned short* residual;  // Or null. Laid out as `out` is.
  unsigned short* out;
  long long out_stride;
  int rows, columns;
  int steps;       // Of both products.
  bool backwards;  // Visit the tiles from last to first.
};

// How the persistent kernel divides a block. Each team of warpgroups owns a tile; two teams take
// turns on the tensor cores, so that one's epilogue hides behind the other's products.
struct TileShape {
  int teams;
  int groups;  // Per team, stacked along the rows.
  int slabs;   // Of 64 rows, per warpgroup.
  int columns;
  // Of a cluster: 1, or 2 with one tile above the other. Then each fetches half of the weights for
  // both, since the L2 cannot keep up with the tensor cores.
  int blocks = 1;

  constexpr int rows() const { return groups * slabs * 64; }
  // The sums then need the registers of the loading warp, which only a whole warpgroup can give up.
  constexpr bool moves_registers() const { return slabs * columns > 256; }
  constexpr int threads() const {
    return teams * groups * kGroupThreads + (moves_registers() ? kGroupThreads : 32);
  }
  constexpr int stage_bytes() const { return (rows() + columns) * kBoxRowBytes; }
  constexpr int staging_bytes() const { return teams * rows() * columns * 2; }
  constexpr int bias_bytes() const { return teams * groups * columns * 4; }
  constexpr int fixed_bytes() const { return staging_bytes() + bias_bytes() + 256; }
  constexpr int stages() const {
    const int fitting = (227 * 1024 - fixed_bytes()) / stage_bytes();
    return fitting < 8 ? fitting : 8;
  }
  constexpr int shared_bytes() const { return stages() * stage_bytes() + fixed_bytes(); }
};

// The split kernel's tile is 64 rows by `columns`. Two blocks fit a multiprocessor, so the next
// launch can move in and fetch its weights while this one runs.
struct SplitShape {
  int columns;
  int blocks = 1;  // As in TileShape.

  constexpr int stage_bytes() const { return (64 + columns) * kBoxRowBytes; }
  constexpr int inbox_pitch() const { return columns + 8; }  // In floats; staggers the banks.
  constexpr int fixed_bytes() const { return 64 * inbox_pitch() * 4 + 256; }
  constexpr int stages() const { return (112 * 1024 - fixed_bytes()) / stage_bytes(); }
  constexpr int shared_bytes() const { return stages() * stage_bytes() + fixed_bytes(); }
};

}  // namespace at::inline sconce::native::cuda
