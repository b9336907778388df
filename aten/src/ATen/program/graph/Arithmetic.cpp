#include <ATen/program/graph/Arithmetic.h>

#include <c10/util/Exception.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace at::inline sconce::program {
namespace {

using enum Arithmetic;

constexpr const char* kPast64Bits = "an integer does not fit in 64 bits";

int64_t whole(double value) {
  TORCH_CHECK_VALUE(std::abs(value) < 0x1p63, value, " does not fit an integer");
  return static_cast<int64_t>(value);
}

template <class T>
std::optional<bool> compared(Arithmetic function, T a, T b) {
  switch (function) {
    case Equal:
      return a == b;
    case NotEqual:
      return a != b;
    case Less:
      return a < b;
    case LessOrEqual:
      return a <= b;
    case Greater:
      return a > b;
    case GreaterOrEqual:
      return a >= b;
    default:
      return std::nullopt;
  }
}

Scalar on_reals(Arithmetic function, double a, double b) {
  if (const auto truth = compared(function, a, b)) return *truth;
  switch (function) {
    case Add:
      return a + b;
    case Subtract:
      return a - b;
    case Multiply:
      return a * b;
    case Divide:
      return a / b;
    case FloorDivide:
      return std::floor(a / b);
    case CeilDivide:
      return std::ceil(a / b);
    case Modulo:
      return a - std::floor(a / b) * b;
    case Power:
      return std::pow(a, b);
    case Max:
      return std::max(a, b);
    case Min:
      return std::min(a, b);
    default:
      C10_THROW_ERROR(ValueError, "a bitwise operator needs integers");
  }
}

int64_t product(int64_t a, int64_t b) {
  int64_t result = 0;
  TORCH_CHECK_VALUE(!__builtin_mul_overflow(a, b, &result), kPast64Bits);
  return result;
}

int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent == 0) return 1;
  return product(exponent % 2 != 0 ? base : 1,
                 exponent > 1 ? integer_power(product(base, base), exponent / 2) : 1);
}

int64_t floored(int64_t a, int64_t b) {
  if (b == -1) return product(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

Scalar on_integers(Arithmetic function, int64_t a, int64_t b) {
  if (const auto truth = compared(function, a, b)) return *truth;
  TORCH_CHECK_VALUE(b >= 0 || (function != ShiftLeft && function != ShiftRight), "a shift by ", b);
  int64_t result = 0;
  switch (function) {
    case Add:
      TORCH_CHECK_VALUE(!__builtin_add_overflow(a, b, &result), kPast64Bits);
      return result;
    case Subtract:
      TORCH_CHECK_VALUE(!__builtin_sub_overflow(a, b, &result), kPast64Bits);
      return result;
    case Multiply:
      return product(a, b);
    case FloorDivide:
      return floored(a, b);
    case CeilDivide:
      return product(floored(product(a, -1), b), -1);
    case Modulo:
      result = b == -1 ? 0 : a % b;
      return result != 0 && (result < 0) != (b < 0) ? result + b : result;
    case ShiftLeft:
      return a == 0 ? 0 : product(a, integer_power(2, b));
    case ShiftRight:
      return a >> std::min<int64_t>(b, 63);
    case Max:
      return std::max(a, b);
    case Min:
      return std::min(a, b);
    case And:
      return a & b;
    case Or:
      return a | b;
    case Xor:
      return a ^ b;
    default:
      if (function == Power && b >= 0) return integer_power(a, b);
      return on_reals(function, static_cast<double>(a), static_cast<double>(b));
  }
}

Scalar on_two(Arithmetic function, const Scalar& a, const Scalar& b) {
  TORCH_CHECK_VALUE(function < Divide || function > Modulo || !b.equal(0), "division by zero");
  if (a.isFloatingPoint() || b.isFloatingPoint())
    return on_reals(function, a.toDouble(), b.toDouble());
  const Scalar result = on_integers(function, a.toLong(), b.toLong());
  return function >= And && a.isBoolean() && b.isBoolean() ? Scalar(!result.equal(0)) : result;
}

Scalar on_one(Arithmetic function, const Scalar& a) {
  const double real = a.toDouble();
  const auto rounded = [&](double value) {
    return a.isFloatingPoint() ? whole(value) : a.toLong();
  };
  switch (function) {
    case Negate:
      return on_two(Multiply, a, -1);
    case Abs:
      return on_two(Multiply, a, real < 0 ? -1 : 1);
    case Not:
      return a.equal(0);
    case ToFloat:
      return real;
    case Truncate:
      return rounded(std::trunc(real));
    case Floor:
      return rounded(std::floor(real));
    case Ceil:
      return rounded(std::ceil(real));
    case Round:
      return rounded(std::nearbyint(real));
    case Sqrt:
      return std::sqrt(real);
    case Log2:
      return std::log2(real);
    default:
      return a;
  }
}

// "torch._sym_sqrt" and "OpaqueUnaryFn_sqrt" both become "sqrt".
std::string plain_name(std::string_view name) {
  name = name.substr(name.rfind('.') + 1);
  while (name.ends_with('_')) name.remove_suffix(1);
  std::string plain(name.substr(name.rfind('_') + 1));
  std::ranges::transform(plain, plain.begin(), [](unsigned char c) { return std::tolower(c); });
  return plain;
}

}  // namespace

std::optional<Arithmetic> find_arithmetic(std::string_view name) {
  // clang-format off
  static const std::map<std::string_view, Arithmetic> kNames{
      {"pos", Identity}, {"integer", Identity}, {"identity", Identity}, {"neg", Negate},
      {"abs", Abs}, {"not", Not}, {"float", ToFloat}, {"tofloat", ToFloat}, {"int", Truncate},
      {"trunc", Truncate}, {"trunctoint", Truncate}, {"floor", Floor}, {"floortoint", Floor},
      {"ceil", Ceil}, {"ceiling", Ceil}, {"ceiltoint", Ceil}, {"round", Round},
      {"roundtoint", Round}, {"sqrt", Sqrt}, {"log2", Log2}, {"sub", Subtract},
      {"truediv", Divide}, {"inttruediv", Divide}, {"floattruediv", Divide}, {"rational", Divide},
      {"floordiv", FloorDivide}, {"cleandiv", FloorDivide}, {"ceildiv", CeilDivide},
      {"mod", Modulo}, {"pythonmod", Modulo}, {"pow", Power}, {"powbynatural", Power},
      {"floatpow", Power}, {"lshift", ShiftLeft}, {"rshift", ShiftRight}, {"eq", Equal},
      {"ne", NotEqual}, {"lt", Less}, {"le", LessOrEqual}, {"gt", Greater}, {"ge", GreaterOrEqual},
      {"add", Add}, {"sum", Add}, {"mul", Multiply}, {"max", Max}, {"min", Min}, {"and", And},
      {"or", Or}, {"xor", Xor}, {"ite", Choose}};
  // clang-format on
  const auto found = kNames.find(plain_name(name));
  return found != kNames.end() ? std::optional(found->second) : std::nullopt;
}

bool takes_operands(Arithmetic function, size_t count) {
  if (function == Choose) return count == 3;
  return function >= Add ? count >= 1 : count == (function >= Subtract ? 2 : 1);
}

Scalar calculate(Arithmetic function, ArrayRef<Scalar> operands) {
  if (function == Choose) return operands[operands[0].equal(0) ? 2 : 1];
  if (function < Subtract) return on_one(function, operands[0]);
  Scalar result = operands[0];
  for (const Scalar& next : operands.slice(1)) result = on_two(function, result, next);
  return result;
}

}  // namespace at::inline sconce::program
