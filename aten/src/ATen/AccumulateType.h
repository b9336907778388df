#pragma once

#include <ATen/OpMathType.h>

namespace at::inline sconce {

/// The type that PyTorch sums values of T in.
template <class T, bool kIsCuda>
using acc_type = std::conditional_t<
    std::is_integral_v<T> && !std::is_same_v<T, bool>, int64_t,
    std::conditional_t<std::is_same_v<T, float> && !kIsCuda, double, opmath_type<T>>>;

constexpr ScalarType toAccumulateType(ScalarType type, bool is_cuda) {
  if (isIntegralType(type, false)) return kLong;
  return type == kFloat && !is_cuda ? kDouble : toOpMathType(type);
}

}  // namespace at::inline sconce
