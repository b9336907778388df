#pragma once

// What the kernels of a decoder's products have in common, for host and device.

#include <ATen/native/cuda/common/kernels/TensorMap.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kLineBytes = 128;

/// A *tile* is two *halves* of the weight's rows: neighbours or, with a gate, those of the same
/// columns of the result.
struct ProjectionArgs {
  TensorMap weight_map, input_map;
  const unsigned short* scales;  ///< This and the next two may be null.
  const unsigned short* bias;
  const unsigned short* residual;
  unsigned short* out;
  const unsigned char* upcoming;  ///< Weights that the next product will read.
  int upcoming_bytes;             ///< For each block to ask for, or 0.
  int rows, columns, depth;
  int lines;  ///< In a row of the weight.
  int tiles, half_rows;
  int gate;  ///< The half that takes the activation.
  bool is_gated;
  int stages;
  int early_stages;  ///< Those that are asked for before the input can be.

  constexpr int tile_columns() const { return is_gated ? half_rows : 2 * half_rows; }
  /// Those that go with a column of a tile's first half.
  constexpr int weight_row(int column, int half) const {
    return column + half * (is_gated ? columns : half_rows);
  }
  constexpr bool has_row(int column, int half) const {
    return weight_row(column, is_gated ? 0 : half) < columns;
  }
};

}  // namespace at::inline sconce::native::cuda
