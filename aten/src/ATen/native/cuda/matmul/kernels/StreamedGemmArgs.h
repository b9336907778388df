#pragma once

// Arguments and shared memory of StreamedGemm.cuh, for host and device.

#include <ATen/native/cuda/matmul/kernels/ProjectionArgs.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kMostStreamedRows = 8;
inline constexpr int kFinishingWarps = 2;

/// A line of each of 16 rows.
inline constexpr int kSliceBytes = 16 * kLineBytes;
inline constexpr int kMostStages = 7;
/// A *chunk* is 256 values of a row of the input. Under a norm, all must fit the registers.
inline constexpr int kChunkValues = 256;
inline constexpr int kHeldChunks = 64;

/// A tile's halves have 8 rows. `input_map` is unused if the input is staged.
struct StreamedGemmArgs : ProjectionArgs {
  TensorMap scale_map;  ///< In 4 bits.
  const unsigned short* input;
  const unsigned short* norm_weight;  ///< Or null.
  float epsilon;
  int warps;        ///< That multiply.
  int steps;        ///< In a row of the weight.
  int chunks;       ///< In a row of the input.
  int group_shift;  ///< In 4 bits, a group is 2 to this power of 16-byte runs.
  int stage_bytes;
  bool keeps_input;  ///< One that is not staged comes only with the first tile.
  int input_bytes;

  /// Of a staged input, in 16-byte pieces. Neighbouring rows start half a line apart in the banks.
  constexpr int input_pitch() const { return depth / 8 + 4; }

  // Shared memory starts with the stages.
  constexpr int input_offset() const { return stages * stage_bytes; }
  constexpr int barriers_offset() const { return input_offset() + input_bytes; }
  constexpr int partials_offset() const { return barriers_offset() + 16 * (kMostStages + 2); }
  constexpr int shared_bytes() const { return partials_offset() + warps * rows * 64; }
};

}  // namespace at::inline sconce::native::cuda
