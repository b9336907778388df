#pragma once

#include <c10/macros/Macros.h>

#include <concepts>

namespace at::inline sconce {

template <std::integral T, std::integral U>
C10_HOST_DEVICE constexpr std::common_type_t<T, U> ceil_div(T a, U b) {
  return (a + b - 1) / b;
}

}  // namespace at::inline sconce
