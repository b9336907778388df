#pragma once

#include <ATen/native/ElementwiseProblem.h>

namespace at::inline sconce::native::cpu {

inline constexpr size_t kMaxFunctorInputs = 5;

/// A functor, for one compute type, over consecutive elements of exactly the types it takes.
struct FunctorLoop {
  void (*run)(void* out, const void* const* inputs, int64_t count) = nullptr;
  ScalarType result = ScalarType::Undefined;
  uint8_t arity = 0;
  ScalarType inputs[kMaxFunctorInputs] = {};
};

/// kBFloat16 gives the float loop with narrow floats in and out; `run` is null if it has none.
const FunctorLoop& functor_loop(FunctorId functor, ScalarType compute);

}  // namespace at::inline sconce::native::cpu
