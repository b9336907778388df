#pragma once

// NVRTC reads this file too, so it uses no standard header.
#include <c10/macros/Macros.h>

namespace c10::inline sconce {

/// For integers. The result has their common type.
template <class T, class U>
  requires requires(T a, U b) { a % b; }
C10_HOST_DEVICE constexpr auto ceil_div(T a, U b) {
  return static_cast<decltype(true ? T() : U())>((a + b - 1) / b);
}

template <class T, class U>
C10_HOST_DEVICE constexpr auto round_up(T a, U multiple) -> decltype(ceil_div(a, multiple)) {
  return ceil_div(a, multiple) * multiple;
}

}  // namespace c10::inline sconce
