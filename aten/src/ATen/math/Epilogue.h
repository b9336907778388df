#pragma once

#include <c10/macros/Macros.h>

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

namespace at::inline sconce::native {

/// What a fused product or convolution applies to its result.
enum class Activation : int { None, Relu, GeluTanh };

/// NaN passes through. GeluTanh is for floats only.
template <class T>
SCONCE_INLINE T activate(T x, Activation activation) {
  switch (activation) {
    case Activation::None:
      break;
    case Activation::Relu:
      return x < T(0) ? T(0) : x;
    case Activation::GeluTanh:
      if constexpr (T(1) / T(2) != 0) {
#ifndef __CUDACC_RTC__
        using std::tanh;  // The global one is for doubles only.
#endif
        return T(0.5) * x * (1 + T(tanh(T(0.7978845608028654) * (x + T(0.044715) * x * x * x))));
      }
  }
  return x;
}

}  // namespace at::inline sconce::native
