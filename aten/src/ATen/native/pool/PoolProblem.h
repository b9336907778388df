#pragma once

// What the poolings hand to a back end. No result is empty.

#include <ATen/math/Pooling.h>
#include <ATen/native/reduce/ReductionProblem.h>

namespace at::inline sconce::native {

#define SCONCE_ENUMERATOR(Name) Name,
enum class PoolOp : uint8_t { SCONCE_FOR_EACH_POOL(SCONCE_ENUMERATOR) };
#undef SCONCE_ENUMERATOR

struct PoolProblem {
  PoolOp op;
  ScalarType type;
  const void* input;
  void* result;
  math::PoolShape shape;
  math::PoolAxis depth{1, 1};  ///< Lies between the images and the height.
  int64_t rank = 2;            ///< How many of the axes, from the width back, are pooled.
  int64_t* indices = nullptr;  ///< If wanted: where in its image each maximum lies.
};

namespace cpu {
void run(const PoolProblem& problem);
}  // namespace cpu

namespace cuda {
void run(const PoolProblem& problem);
}  // namespace cuda

}  // namespace at::inline sconce::native
