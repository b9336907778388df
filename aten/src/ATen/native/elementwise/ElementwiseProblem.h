#pragma once

#include <ATen/math/Computation.h>
#include <ATen/native/common/Geometry.h>
#include <c10/core/ScalarType.h>
#include <c10/core/detail/Tickets.h>

namespace at::inline sconce::native {

enum class Source : uint8_t {
  Memory,
  Number,    ///< One value for every element
  Position,  ///< An int64 that is the element's offset, by the operand's strides
};

struct ElementwiseOperand {
  uint64_t word;  ///< The address of the first element, or the number's bits
  ScalarType dtype;
  Source source;
};

/// Operands that are walked together: the outputs, then the inputs.
struct Traversal {
  Geometry geometry;  ///< Simplified
  SmallVector<ElementwiseOperand, 6> operands;
  size_t outputs = 1;
  int64_t numel = 0;
};

struct ElementwiseProblem {
  Computation computation;
  const Traversal& traversal;
  StorageImpl* withheld = nullptr;  ///< From begin_write()
};

[[noreturn]] void throw_division_by_zero();

namespace cpu {
void run(const ElementwiseProblem& problem);
}
namespace cuda {
void run(const ElementwiseProblem& problem);
}

}  // namespace at::inline sconce::native
