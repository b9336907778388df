#pragma once

// The rarer transcendental functions.
#include <ATen/math/Functor.h>

namespace at::inline sconce::math {

struct Acosh : Functor<kToFloat | kTranscendental | kSeldom> {
  SCONCE_APPLY((T x), acosh(x))
};

struct Asinh : Functor<kToFloat | kTranscendental | kSeldom> {
  SCONCE_APPLY((T x), asinh(x))
};

struct Atanh : Functor<kToFloat | kTranscendental | kSeldom> {
  SCONCE_APPLY((T x), atanh(x))
};

struct Erfc : Functor<kToFloat | kTranscendental | kSeldom> {
  SCONCE_APPLY((T x), erfc(x))
};

struct Erfinv : Functor<kToFloat | kTranscendental | kSeldom> {
  template <class T>
  static SCONCE_INLINE T apply(T x) {
#ifdef __CUDA_ARCH__
    if constexpr (is_same<T, float>)
      return ::erfinvf(x);
    else
      return ::erfinv(x);
#else
    // Winitzki's estimate is within 0.2%, and each step triples the digits.
    const T size = fabs(x);
    const T depth = -log((1 - size) * (1 + size));
    const T shift = T(4.33075) - depth / 2;
    const T scaled = depth / T(0.147);
    T root = sqrt(scaled / (sqrt(shift * shift + scaled) + shift));
    root = halley_step(halley_step(root, size), size);
    if constexpr (is_same<T, double>) root = halley_step(root, size);
    return copysign(size == 1 ? infinity<T>() : root, x);
#endif
  }

 private:
  template <class T>
  static SCONCE_INLINE T halley_step(T root, T target) {
    // Each form of the error cancels where the other does not.
    const T near_zero = erf(root) - target;
    const T near_one = (1 - target) - erfc(root);
    const T newton =
        (target < T(0.5) ? near_zero : near_one) * T(0.88622692545275801365) * exp(root * root);
    return root - newton / (1 + root * newton);
  }
};

struct Hypot : Functor<kOnFloats | kTranscendental | kSeldom> {
  SCONCE_APPLY((T a, T b), hypot(a, b))
};

struct Logaddexp : Functor<kOnFloats | kTranscendental | kSeldom> {
  template <class T>
  static SCONCE_INLINE T apply(T a, T b) {
    const T gap = a == b ? 0 : fabs(a - b);  // Equal infinities have no difference.
    return max(a, b) + log1p(exp(-gap));
  }
};

/// Of `x` kept `margin` away from 0 and 1.
struct Logit : Functor<kToFloat | kTranscendental | kSeldom> {
  template <class T>
  static SCONCE_INLINE T apply(T x, T margin) {
    const T p = x < margin ? margin : x > 1 - margin ? 1 - margin : x;
    // The plain form loses the digits of results near zero, and the other those of a small p.
    const T plain = log(p / (1 - p));
    const T centred = log1p((2 * p - 1) / (1 - p));
    return p < T(0.25) ? plain : centred;
  }
};

struct Sinc : Functor<kToFloat | kTranscendental | kSeldom> {
  template <class T>
  static SCONCE_INLINE T apply(T x) {
    const T angle = x * T(3.14159265358979323846);
    const T ratio = sin(angle) / angle;
    return x == 0 ? 1 : ratio;
  }
};

struct Xlogy : Functor<kToFloat | kTranscendental | kSeldom> {
  template <class T>
  static SCONCE_INLINE T apply(T x, T y) {
    const T product = x * log(y);
    return x == 0 && !isnan(y) ? 0 : product;
  }
};

}  // namespace at::inline sconce::math
