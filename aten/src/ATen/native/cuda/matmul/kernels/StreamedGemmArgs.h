#pragma once

// Arguments and shared memory of StreamedGemm.cuh, for host and device.

#include <ATen/native/cuda/common/kernels/TensorMap.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kMultiplyingWarps = 8;
inline constexpr int kFinishingWarps = 2;
inline constexpr int kStreamedThreads = 32 * (kMultiplyingWarps + kFinishingWarps + 1);

inline constexpr int kLineBytes = 128;
/// A line of each of 16 rows.
inline constexpr int kSliceBytes = 16 * kLineBytes;
inline constexpr int kMostStages = 7;
/// A *chunk* is 256 values of a row of the input. Under a norm, all must fit the registers.
inline constexpr int kChunkValues = 256;
inline constexpr int kHeldChunks = 8 * kMultiplyingWarps;

/// A *tile* is 16 rows of the weight: those of 16 columns of the result or, with a gate, 8 from
/// each half.
struct StreamedGemmArgs {
  TensorMap weight_map;
  TensorMap scale_map;  ///< In 4 bits.
  TensorMap input_map;  ///< Unless the input is staged.
  const unsigned short* input;
  const unsigned short* norm_weight;  ///< This and the next three may be null.
  const unsigned short* row_scales;
  const unsigned short* bias;
  const unsigned short* residual;
  unsigned short* out;
  const unsigned char* upcoming;  ///< Weights that the next product will read.
  int upcoming_bytes;             ///< For each block to ask for, or 0.
  float epsilon;
  int rows, columns, depth;
  int tiles, tile_columns;
  int gate;          ///< The half of a tile that takes the activation.
  int lines, steps;  ///< In a row of the weight.
  int chunks;        ///< In a row of the input.
  int group_shift;   ///< In 4 bits, a group is 2 to this power of 16-byte runs.
  int stages, stage_bytes;
  int early_stages;  ///< Those that are asked for before the input can be.
  bool keeps_input;  ///< One that is not staged comes only with the first tile.
  int input_bytes;

  constexpr bool is_gated() const { return tile_columns == 8; }
  /// Of a staged input, in 16-byte pieces. Neighbouring rows start half a line apart in the banks.
  constexpr int input_pitch() const { return depth / 8 + 4; }

  // Shared memory starts with the stages.
  constexpr int input_offset() const { return stages * stage_bytes; }
  constexpr int barriers_offset() const { return input_offset() + input_bytes; }
  constexpr int partials_offset() const { return barriers_offset() + 16 * (kMostStages + 2); }
  constexpr int shared_bytes() const { return partials_offset() + kMultiplyingWarps * rows * 64; }
};

}  // namespace at::inline sconce::native::cuda
