#pragma once

#include <ATen/math/Computation.h>
#include <c10/util/SmallVector.h>

#include <vector>

namespace at::inline sconce::native {

/// A chain of functors, with no tensor in it: the body of a fused elementwise kernel, or what a
/// product or a convolution makes of each sum. Whoever runs it supplies the inputs and the numbers.
struct Expression {
  struct Value {
    enum Kind : uint8_t {
      kInput,   ///< May differ from element to element
      kNumber,  ///< The same for all
      kStep,
    } kind;
    size_t index;

    bool operator==(const Value&) const = default;
  };

  struct Step {
    Computation computation;
    SmallVector<Value, 4> inputs;

    bool operator==(const Step&) const = default;
  };

  std::vector<Step> steps;  ///< Each follows those that it reads, and is needed by a result
  std::vector<Value> results;

  bool operator==(const Expression&) const = default;
};

}  // namespace at::inline sconce::native
