#pragma once

// g++ and NVRTC both compile this file.

#include <ATen/math/Generators.h>

namespace at::inline sconce::math {

enum class Chances : uint8_t {
  Probabilities,  ///< Each in [0, 1]
  Weights,        ///< Finite and not negative, and in each row some are positive
};

template <class T>
SCONCE_INLINE bool is_valid(Chances kind, T value) {
  return (value >= 0) & (kind == Chances::Weights ? value < infinity<T>() : value <= 1);
}

/// Draws with replacement, from contiguous rows.
struct WeightedDraws {
  const double* weights;
  const double* running_sums;
  int64_t* picks;
  int64_t count;  ///< Of picks, over all rows
  int64_t picks_per_row;
  int64_t categories;

  /// Whatever the weights are, this picks one of the categories.
  SCONCE_INLINE void pick(int64_t key, int64_t index) const {
    const int64_t row = index / picks_per_row * categories;
    const double* const sums = running_sums + row;
    const double target = unit_fraction<double>(random_bits(key, index)) * sums[categories - 1];
    int64_t found = 0;
    for (int64_t last = categories - 1; found < last;) {
      const int64_t middle = (found + last) / 2;
      if (sums[middle] > target) {
        last = middle;
      } else {
        found = middle + 1;
      }
    }
    // Sums that were rounded in different orders can give an impossible category a sliver.
    while (sums[categories - 1] > 0 && found > 0 && weights[row + found] == 0) --found;
    picks[index] = found;
  }
};

}  // namespace at::inline sconce::math
