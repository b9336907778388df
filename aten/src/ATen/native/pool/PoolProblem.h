#pragma once

// What the poolings hand to a back end. No result is empty.

#include <ATen/math/Pooling.h>
#include <ATen/native/reduce/ReductionProblem.h>

namespace at::inline sconce::native {

/// Each is a pooling in ATen/math/Pooling.h.
enum class PoolOp : uint8_t { Max, Average, AdaptiveAverage };

struct PoolProblem {
  PoolOp op;
  ScalarType type;
  const void* input;
  void* result;
  math::PoolShape shape;
};

namespace cpu {
void run(const PoolProblem& problem);
}  // namespace cpu

namespace cuda {
void run(const PoolProblem& problem);
}  // namespace cuda

}  // namespace at::inline sconce::native
