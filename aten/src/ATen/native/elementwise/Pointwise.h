#pragma once

// The elementwise ops that check more than dtypes, or choose among functors.
#include <ATen/native/elementwise/Elementwise.h>

namespace at::inline sconce::native::pointwise {

using Bound = const std::optional<Scalar>&;
using TensorBound = const std::optional<Tensor>&;

Tensor add(Destination to, const Operand& self, const Operand& other, const Scalar& alpha);
Tensor sub(Destination to, const Operand& self, const Operand& other, const Scalar& alpha);
Tensor rsub(Destination to, const Operand& self, const Operand& other, const Scalar& alpha);
Tensor div(Destination to, const Operand& self, const Operand& other,
           std::optional<std::string_view> rounding_mode);
Tensor addcdiv(Destination to, const Tensor& self, const Tensor& numerator,
               const Tensor& denominator, const Scalar& value);
Tensor pow(Destination to, const Operand& self, const Operand& exponent);
Tensor square(Destination to, const Tensor& self);
Tensor lerp(Destination to, const Tensor& self, const Tensor& end, const Operand& weight);
Tensor round(Destination to, const Tensor& self, int64_t decimals);
Tensor logit(Destination to, const Tensor& self, std::optional<double> eps);
Tensor signbit(Destination to, const Tensor& self);
Tensor isneginf(Destination to, const Tensor& self);
Tensor isposinf(Destination to, const Tensor& self);
Tensor deg2rad(Destination to, const Tensor& self);
Tensor rad2deg(Destination to, const Tensor& self);
Tensor fmax(Destination to, const Tensor& self, const Tensor& other);
Tensor fmin(Destination to, const Tensor& self, const Tensor& other);

Tensor clamp(Destination to, const Tensor& self, Bound min, Bound max);
Tensor clamp(Destination to, const Tensor& self, TensorBound min, TensorBound max);
Tensor clamp_min(Destination to, const Tensor& self, const Scalar& min);
Tensor clamp_max(Destination to, const Tensor& self, const Scalar& max);
Tensor hardtanh(Destination to, const Tensor& self, const Scalar& min, const Scalar& max);

Tensor where(Destination to, const Tensor& condition, const Operand& self, const Operand& other);
Tensor masked_fill(Destination to, const Tensor& self, const Tensor& mask, const Operand& value);
Tensor nan_to_num(Destination to, const Tensor& self, std::optional<double> nan,
                  std::optional<double> positive, std::optional<double> negative);
Tensor isclose(Destination to, const Tensor& self, const Tensor& other, double relative,
               double absolute, bool equal_nan);

// Activations.cpp
Tensor gelu(Destination to, const Tensor& self, std::string_view approximate);
Tensor celu(Destination to, const Tensor& self, const Scalar& alpha);
Tensor selu(Destination to, const Tensor& self);
Tensor relu6(Destination to, const Tensor& self);
Tensor log_sigmoid(Destination to, const Tensor& self);
Tensor threshold(Destination to, const Tensor& self, const Scalar& limit, const Scalar& value);

}  // namespace at::inline sconce::native::pointwise
