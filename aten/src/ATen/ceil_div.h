#pragma once

#include <c10/macros/Macros.h>

#include <concepts>

namespace at::inline sconce {

template <std::integral T>
C10_HOST_DEVICE constexpr T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}

}  // namespace at::inline sconce
