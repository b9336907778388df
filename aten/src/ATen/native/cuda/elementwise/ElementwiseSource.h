#pragma once

#include <ATen/cuda/jit/Compiler.h>
#include <ATen/math/Expression.h>
#include <ATen/native/cuda/elementwise/ElementwisePolicy.h>

namespace at::inline sconce::native::cuda {

/// What a kernel does with one element of each operand, which it knows as x0, x1, ...
struct ElementwiseBody {
  std::string name;  ///< An identifier, by which reports and profilers know the kernel
  std::string statements;
  size_t outputs = 1;
  bool can_assert = false;
  /// A user's functions, which `statements` may call.
  std::optional<at::cuda::jit::KernelSource::Header> functions = std::nullopt;
};

/// Statements that declare `result` as the computation's value for these inputs.
std::string functor_statements(const Computation& computation, ArrayRef<std::string> inputs,
                               std::string_view result);

/// An expression as device code, for any kernel that includes Functors.h.
struct ExpressionText {
  std::string name;  ///< Those of its first functors
  std::string statements;
  std::vector<std::string> results;  ///< Values, once the statements have run
  bool can_assert = false;
};

/// `inputs` and `numbers` are what the kernel calls them.
ExpressionText text_of(const Expression& expression, ArrayRef<std::string> inputs,
                       ArrayRef<std::string> numbers = {});

/// A statement that casts `value` into the output `slot`.
std::string store_statement(size_t slot, std::string_view value);

/// Declares the types X and Slot, with that number, of an operand.
std::string slot_declaration(size_t slot, ScalarType dtype, Access access, bool is_linear,
                             bool is_output);

ElementwiseBody functor_body(const Computation& computation, size_t inputs);

at::cuda::jit::KernelSource elementwise_source(const ElementwiseVariant& variant,
                                               const ElementwiseBody& body);

}  // namespace at::inline sconce::native::cuda
