#pragma once

// g++ and NVRTC both compile this file.

#include <ATen/math/Cast.h>

namespace at::inline sconce::math {

enum class SearchGoal : uint8_t {
  Left,      ///< The first place where the value could be inserted...
  Right,     ///< ...or the last.
  Contains,  ///< Whether the line holds the value...
  Lacks,     ///< ...or not.
};

/// Looks for each value in a sorted line. All three arrays are contiguous.
struct Search {
  const void* lines;
  const void* values;
  void* results;
  int64_t length;           ///< Of each line.
  int64_t count;            ///< Of all the values...
  int64_t values_per_line;  ///< ...and of those that share a line.
  SearchGoal goal;
  bool int32_places;

  template <class T>
  SCONCE_INLINE void find(int64_t line_number, int64_t position) const {
    const T* const line = static_cast<const T*>(lines) + line_number * length;
    const auto value = cast<opmath_t<T>>(static_cast<const T*>(values)[position]);
    int64_t low = 0;
    for (int64_t high = length; low < high;) {
      const int64_t middle = low + ((high - low) >> 1);
      const auto seen = cast<opmath_t<T>>(line[middle]);
      // PyTorch's places lie beyond any NaN that is met. A member must be found before the NaNs.
      const bool lies_beyond = goal == SearchGoal::Left    ? !(seen >= value)
                               : goal == SearchGoal::Right ? !(seen > value)
                                                           : seen < value;
      low = lies_beyond ? middle + 1 : low;
      high = lies_beyond ? high : middle;
    }
    if (goal == SearchGoal::Contains || goal == SearchGoal::Lacks) {
      const bool found = low < length && cast<opmath_t<T>>(line[low]) == value;
      static_cast<bool*>(results)[position] = found == (goal == SearchGoal::Contains);
    } else if (int32_places) {
      static_cast<int32_t*>(results)[position] = static_cast<int32_t>(low);
    } else {
      static_cast<int64_t*>(results)[position] = low;
    }
  }
};

}  // namespace at::inline sconce::math
