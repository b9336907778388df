#pragma once

#include <ATen/native/common/Geometry.h>
#include <ATen/native/elementwise/FunctorList.h>
#include <c10/core/ScalarType.h>
#include <c10/core/detail/Tickets.h>

namespace at::inline sconce::native {

#define SCONCE_FUNCTOR_ID(Name) Name,
enum class FunctorId : uint8_t { SCONCE_FOR_EACH_FUNCTOR(SCONCE_FUNCTOR_ID) };
#undef SCONCE_FUNCTOR_ID

struct FunctorInfo {
  const char* name;
  unsigned rules;  ///< math::Rule
};
const FunctorInfo& functor_info(FunctorId functor);

/// A functor and the dtypes around it.
struct Computation {
  FunctorId functor;
  ScalarType common;    ///< What promotion gave
  ScalarType compute;   ///< The functor's T
  ScalarType result;    ///< What it is rounded to, before any cast to the output's dtype
  uint8_t rounded = 0;  ///< A bit for each input that is cast to `common` before the functor's type
  /// The second input may fail the op: an integer divisor by holding a zero, or else a single value
  /// by not fitting `common`.
  bool checked = false;

  bool divides() const;
  bool operator==(const Computation&) const = default;
};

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
