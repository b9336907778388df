#pragma once

#include <ATen/math/Maths.h>
#include <ATen/math/ReductionShape.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kDigitBits = 8;
inline constexpr int kDigits = 1 << kDigitBits;

/// The sort has a thread for each digit.
inline constexpr int kRadixThreads = kDigits;
inline constexpr int kMaxSelectThreads = 512;
inline constexpr int kMaxSelected = 1024;

/// How many entries a thread holds in its registers.
SCONCE_INLINE constexpr int radix_items(int64_t key_bytes) { return key_bytes <= 4 ? 12 : 6; }
SCONCE_INLINE constexpr int select_items(int64_t key_bytes) { return key_bytes <= 4 ? 16 : 8; }

/// Lines are shorter than 2^31. A block takes one *part* of a line, which is `span` entries.
struct RadixArgs {
  const void* input;
  void* values;
  int64_t* indices;
  const void* source;  ///< What the launch before has left, or null to read `input`.
  void* target;        ///< For the next launch, or null to write the results.
  uint32_t* counts;    ///< For a sort: [line][part][digit]
  math::Lines lines;
  uint32_t source_length;  ///< Entries in each line.
  uint32_t target_length;
  uint32_t parts;
  uint32_t span;
  uint32_t shift;  ///< For a sort: the place of this pass's digit.
  uint32_t keep;
  bool descending;
};

}  // namespace at::inline sconce::native::cuda
