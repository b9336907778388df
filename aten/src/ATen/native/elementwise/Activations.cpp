// The activations that check their arguments, or are another's functor with set parameters.
#include <ATen/native/elementwise/Pointwise.h>

namespace at::inline sconce::native::pointwise {
namespace {

Tensor scaled_elu(Destination to, const Tensor& self, const Scalar& alpha, const Scalar& scale,
                  const Scalar& input_scale) {
  return elementwise(FunctorId::Elu, to,
                     {self, parameter(alpha), parameter(scale), parameter(input_scale)});
}

}  // namespace

Tensor gelu(Destination to, const Tensor& self, std::string_view approximate) {
  TORCH_CHECK(approximate == "none" || approximate == "tanh",
              "approximate must be 'none' or 'tanh', not '", approximate, "'");
  return elementwise(approximate == "none" ? FunctorId::Gelu : FunctorId::GeluTanh, to,
                     Operand(self));
}

Tensor celu(Destination to, const Tensor& self, const Scalar& alpha) {
  TORCH_CHECK(alpha.toDouble() != 0, "alpha divides the input, so it cannot be 0");
  return scaled_elu(to, self, alpha, 1, 1 / alpha.toDouble());
}

Tensor selu(Destination to, const Tensor& self) {
  return scaled_elu(to, self, 1.6732632423543772848, 1.0507009873554804934, 1);
}

Tensor relu6(Destination to, const Tensor& self) { return hardtanh(to, self, 0, 6); }

Tensor log_sigmoid(Destination to, const Tensor& self) {
  // It is softplus with a beta of -1. Below -40 it equals its input, even in double.
  return elementwise(FunctorId::Softplus, to, {self, parameter(Scalar(-1)), parameter(Scalar(40))});
}

Tensor threshold(Destination to, const Tensor& self, const Scalar& limit, const Scalar& value) {
  const ScalarType dtype = self.scalar_type();
  value.check_fits(dtype);
  limit.check_fits(toOpMathType(dtype));
  // The limit is cast to an integer dtype, but not rounded to a 16-bit float.
  return elementwise(FunctorId::Threshold, dtype, to,
                     {self, isFloatingType(dtype) ? parameter(limit) : Operand(limit), value});
}

}  // namespace at::inline sconce::native::pointwise
