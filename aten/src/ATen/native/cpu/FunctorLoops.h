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

const FunctorLoop& functor_loop(FunctorId functor, ScalarType compute);

}  // namespace at::inline sconce::native::cpu
