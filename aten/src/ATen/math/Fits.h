#pragma once

#include <ATen/math/Maths.h>

namespace at::inline sconce::math {

/// What Scalar::fits() says, for a value that only a device knows.
template <class To, class From>
SCONCE_INLINE bool fits(From value) {
  if constexpr (is_same<To, bool> || is_same<To, double>) {
    return true;
  } else if constexpr (is_floating<To>) {
    static_assert(is_same<To, float> || is_same<To, Half> || is_same<To, BFloat16>);
    constexpr double kLargest = is_same<To, float>  ? 0x1.fffffep127
                                : is_same<To, Half> ? 65504
                                                    : 0x1.fep127;
    const double size = fabs(cast<double>(value));
    return !(size > kLargest) || size == infinity<double>();
  } else {
    constexpr bool kSigned = To(-1) < 0;
    constexpr int64_t kLargest = ~uint64_t{0} >> (64 - 8 * sizeof(To) + (kSigned ? 1 : 0));
    if constexpr (is_floating<From>) {
      constexpr double kEnd = static_cast<double>(kLargest) + 1;
      return cast<double>(value) >= (kSigned ? -kEnd : 0) && cast<double>(value) < kEnd;
    } else {
      return cast<int64_t>(value) >= -kLargest - (kSigned ? 1 : 0) &&
             cast<int64_t>(value) <= kLargest;
    }
  }
}

}  // namespace at::inline sconce::math
