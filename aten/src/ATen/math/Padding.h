#pragma once

// g++ and NVRTC both compile this file.

#include <c10/macros/Macros.h>

namespace at::inline sconce::math {

enum class PadMode : uint8_t { Constant, Reflect, Replicate, Circular };

struct PadAxis {
  int64_t output;
  int64_t input;
  int64_t before;  ///< Negative padding crops.
  int64_t stride;  ///< The input's

  /// The position in the input that `position` in the output shows. Negative for the constant.
  template <class Index>
  SCONCE_INLINE Index source(PadMode mode, Index position) const {
    const Index at = position - static_cast<Index>(before);
    const Index last = static_cast<Index>(input) - 1;
    const auto magnitude = [](Index x) { return x < 0 ? -x : x; };
    switch (mode) {
      case PadMode::Reflect:
        return last - magnitude(last - magnitude(at));
      case PadMode::Replicate:
        return at < 0 ? 0 : at > last ? last : at;
      case PadMode::Circular:
        return at < 0 ? at + last + 1 : at > last ? at - last - 1 : at;
      case PadMode::Constant:
        break;
    }
    return at > last ? -1 : at;
  }
};

inline constexpr int kMaxPadAxes = 5;

/// The axes of a dense output, fastest first. Along the first the input is contiguous.
struct PadShape {
  PadAxis axes[kMaxPadAxes];
  int rank;
};

}  // namespace at::inline sconce::math
