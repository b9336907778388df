#pragma once

#include <ATen/native/elementwise/ElementwiseProblem.h>

namespace at::inline sconce::native::cpu {

inline constexpr size_t kMaxFunctorInputs = 5;

/// A functor, for one compute type, over consecutive elements of exactly the types it takes.
struct FunctorLoop {
  void run(void* out, const void* const* sources, int64_t count) const {
    if (needs_whole_vectors) return run_padded(out, sources, count);
    sweep(out, sources, count);
  }
  void run_padded(void* out, const void* const* sources, int64_t count) const;

  void (*sweep)(void* out, const void* const* sources, int64_t count) = nullptr;
  ScalarType result = ScalarType::Undefined;
  uint8_t arity = 0;
  ScalarType inputs[kMaxFunctorInputs] = {};
  bool needs_whole_vectors = false;
};

/// kBFloat16 gives the float loop with narrow floats in and out; `sweep` is null if it has none.
const FunctorLoop& functor_loop(FunctorId functor, ScalarType compute);

}  // namespace at::inline sconce::native::cpu
