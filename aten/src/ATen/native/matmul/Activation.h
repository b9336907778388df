#pragma once

// An activation is an Expression in which each step takes only the value before it. It computes in
// float, double or int64, and leaves the rounding to whoever stores its result. Null is none.
// Those made here last as long as the process, so problems and plans hold them by address.

#include <ATen/core/Tensor.h>
#include <ATen/math/Expression.h>

#include <string_view>

namespace at::inline sconce::native {

/// For operands of `dtype`. Any functor from one number to another will do.
const Expression* activation_of(FunctorId functor, ScalarType dtype);

/// The `activation` argument of the fused ops: "none", or a functor's name in snake case.
const Expression* parse_activation(std::string_view name, ScalarType dtype);

/// How a route that has only certain activations knows them.
inline bool is_only(const Expression* activation, FunctorId functor) {
  return activation != nullptr && activation->steps.size() == 1 &&
         activation->steps[0].computation.functor == functor;
}

/// Tells apart the activations for one dtype.
inline int64_t activation_key(const Expression* activation) {
  if (activation == nullptr) return 0;
  TORCH_INTERNAL_ASSERT(activation->steps.size() * sizeof(FunctorId) < sizeof(int64_t));
  int64_t key = 1;
  for (const Expression::Step& step : activation->steps) {
    TORCH_INTERNAL_ASSERT(step.inputs.size() == 1, "the key does not hold a step's other inputs");
    key = key << 8 * sizeof(FunctorId) | static_cast<int64_t>(step.computation.functor);
  }
  return key;
}

/// As a pass of its own.
void activate_(const Tensor& tensor, const Expression* activation);

}  // namespace at::inline sconce::native
