#pragma once

#include <ATen/ATen.h>
#include <ATen/math/Epilogue.h>

namespace at::inline sconce::native {

/// The `activation` argument of the fused ops.
inline Activation parse_activation(std::string_view name, ScalarType dtype) {
  if (name == "none") return Activation::None;
  if (name == "relu") return Activation::Relu;
  TORCH_CHECK_VALUE(name == "gelu_tanh", "the activation must be none, relu or gelu_tanh, not '",
                    name, "'");
  TORCH_CHECK(isFloatingType(dtype), "gelu_tanh needs a floating-point dtype, not ", dtype);
  return Activation::GeluTanh;
}

/// As a pass of its own.
inline void activate_(Tensor tensor, Activation activation) {
  switch (activation) {
    case Activation::None:
      break;
    case Activation::Relu:
      at::relu_(tensor);
      break;
    case Activation::GeluTanh:
      at::gelu_(tensor, "tanh");
      break;
  }
}

}  // namespace at::inline sconce::native
