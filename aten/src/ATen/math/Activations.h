#pragma once

#include <ATen/math/Functor.h>
#include <ATen/math/Unary.h>

namespace at::inline sconce::math {

struct Relu : Functor<kOnNumbers | kSameOutput> {
  SCONCE_APPLY((T x), x < 0 ? T(0) : x)
};

struct Relu6 : Functor<kOnFloats | kSameOutput | kSeldom> {
  SCONCE_APPLY((T x), min(max(x, T(0)), T(6)))
};

struct Threshold : Functor<kOnNumbers | kSeldom> {
  SCONCE_APPLY((T x, T limit, T value), x <= limit ? value : x)
};

struct LeakyRelu : Functor<kOnFloats | kSameOutput> {
  SCONCE_APPLY((T x, T slope), x > 0 ? x : x * slope)
};

struct Elu : Functor<kOnFloats | kSameOutput | kTranscendental> {
  SCONCE_APPLY((T x, T alpha, T scale, T input_scale),
               (x > 0 ? x : expm1(x * input_scale) * alpha) * scale)
};

struct Softplus : Functor<kOnFloats | kSameOutput | kTranscendental> {
  SCONCE_APPLY((T x, T beta, T threshold), x* beta > threshold ? x : log1p(exp(x * beta)) / beta)
};

struct Sigmoid : Functor<kToFloat | kTranscendental> {
  SCONCE_APPLY((T x), quick_divide(T(1), 1 + quick_exp(-x)))
};

struct Silu : Functor<kOnFloats | kSameOutput | kTranscendental> {
  SCONCE_APPLY((T x), quick_divide(x, 1 + quick_exp(-x)))
};

struct QuickGelu : Functor<kOnFloats | kSameOutput | kTranscendental | kSeldom> {
  SCONCE_APPLY((T x), quick_divide(x, 1 + quick_exp(T(-1.702) * x)))
};

struct Glu : Functor<kOnFloats | kTranscendental> {
  SCONCE_APPLY((T x, T gate), Sigmoid::apply(gate) * x)
};

struct Mish : Functor<kOnFloats | kSameOutput | kTranscendental> {
  template <class T>
  static SCONCE_INLINE T apply(T x) {
    // tanh(log(1 + e)) is n / (n + 2), with n = e (e + 2). From x = 20 on, that rounds to 1.
    const T e = Exp::apply(x > 20 ? T(20) : x);
    const T n = e * (e + 2);
    return x > 20 ? x : x * quick_divide(n, n + 2);
  }
};

struct Hardsigmoid : Functor<kOnFloats | kSameOutput> {
  SCONCE_APPLY((T x), quick_divide(min(max(x + 3, T(0)), T(6)), T(6)))
};

struct Hardswish : Functor<kOnFloats | kSameOutput> {
  SCONCE_APPLY((T x), quick_divide(x* min(max(x + 3, T(0)), T(6)), T(6)))
};

struct Gelu : Functor<kOnFloats | kSameOutput | kTranscendental> {
  template <class T>
  static SCONCE_INLINE T apply(T x) {
    if constexpr (is_same<T, float>) {
      // log2 of the normal distribution's tail beyond t, fitted so that the result is
      // within 1.2e-7. It takes half the instructions of erf, which would leave a GPU short of its
      // bandwidth.
      const T t = fabs(x) < 14.5F ? fabs(x) : 14.5F;
      T log_tail = -3.25542146e-07F;
      log_tail = log_tail * t + 7.45635543e-06F;
      log_tail = log_tail * t - 2.81980028e-05F;
      log_tail = log_tail * t - 0.000525834912F;
      log_tail = log_tail * t + 0.00756729441F;
      log_tail = log_tail * t - 0.0528293364F;
      log_tail = log_tail * t - 0.459109098F;
      log_tail = log_tail * t - 1.15111458F;
      const T tail = quick_exp2(log_tail * t - 1);
      return x * (x < 0 ? tail : 1 - tail);
    } else {
      return x * T(0.5) * (1 + erf(x * T(0.70710678118654752440)));
    }
  }
};

struct GeluTanh : Functor<kOnFloats | kSameOutput | kTranscendental> {
  template <class T>
  static SCONCE_INLINE T apply(T x) {
    // (1 + tanh(u)) / 2 is the sigmoid of 2u.
    const T twice_u = T(1.59576912160573071176) * (x + T(0.044715) * x * x * x);
    return quick_divide(x, 1 + quick_exp(-twice_u));
  }
};

}  // namespace at::inline sconce::math
