#pragma once

// Python's arithmetic on the numbers of a program: in its nodes, its sizes and its guards.

#include <c10/core/Scalar.h>
#include <c10/util/ArrayRef.h>

#include <optional>
#include <string_view>

namespace at::inline sconce::program {

// clang-format off
enum class Arithmetic : uint8_t {
  Identity, Negate, Abs, Not, ToFloat, Truncate, Floor, Ceil, Round, Sqrt, Log2,
  Subtract, Divide, FloorDivide, CeilDivide, Modulo, Power, ShiftLeft, ShiftRight,
  Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual,
  Add, Multiply, Max, Min, And, Or, Xor,
  Choose,
};
// clang-format on

/// By Python's or SymPy's name, with or without its module: "_operator.floordiv", "FloorDiv".
std::optional<Arithmetic> find_arithmetic(std::string_view name);

bool takes_operands(Arithmetic function, size_t count);

/// Throws a ValueError on a division by zero, or an integer past 64 bits.
Scalar calculate(Arithmetic function, ArrayRef<Scalar> operands);

}  // namespace at::inline sconce::program
