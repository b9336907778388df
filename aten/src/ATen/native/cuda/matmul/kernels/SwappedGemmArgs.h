#pragma once

// Arguments and shared memory of SwappedGemm.cuh, for host and device.

#include <ATen/native/cuda/matmul/kernels/ProjectionArgs.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kMostHalfRows = 64;
/// A *team* is the two warpgroups that multiply a tile.
inline constexpr int kTeamThreads = 4 * kMostHalfRows;
inline constexpr int kMostSwappedStages = 6;
inline constexpr int kSwappedWeightBytes = 2 * kMostHalfRows * kLineBytes;
/// A *slot* holds sums for two rows of the input. Neighbours differ in their banks.
inline constexpr int kSlotVectors = kMostHalfRows + 2;

/// Decoding leaves one team waiting on its own latencies, so two share each stage's depth.
constexpr int swapped_teams(int bits) { return bits == 16 ? 1 : 2; }
/// One more warp loads.
constexpr int swapped_threads(int bits) { return swapped_teams(bits) * kTeamThreads + 32; }

/// A line of each row of a tile, and then the lines of the input that go with them.
constexpr int swapped_stage_bytes(int bits, int most_rows) {
  return kSwappedWeightBytes + 16 / bits * most_rows * kLineBytes;
}

/// The grid's x splits the depth, and is a cluster. Only blocks that are alone take several tiles.
struct SwappedGemmArgs : ProjectionArgs {
  int groups;                 ///< In a row, in 4 bits.
  unsigned group_reciprocal;  ///< 2^31 over a group's 16-byte runs, rounded up.
  /// Shared memory starts with the stages. After the only tile, the teams' slots may lie over them.
  int teams_offset, inbox_offset, barriers_offset;

  constexpr int shared_bytes() const { return barriers_offset + 16 * (kMostSwappedStages + 1); }
};

}  // namespace at::inline sconce::native::cuda
