#pragma once

// Each elementwise op beside its definition in plain C++. OpsTest.cpp does the rest.

#include <ATen/core/ivalue.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sconce_test {

/// Which dtypes to try, and what values.
enum Domain : uint8_t {
  kNumbers,          ///< Floats and integers in (-4, 4)
  kDivisors,         ///< The same without zero
  kPositiveNumbers,  ///< Floats and integers in (0, 4)
  kFloats,           ///< Floats in (-4, 4)
  kFractions,        ///< Floats in (-1, 1)
  kBits,             ///< Integers
  kAnyFloats,        ///< With infinities and NaN
};

struct OpRow {
  std::string op;
  Domain domain;
  /// Of an element of each tensor argument.
  double (*reference)(double a, double b, double c);
  /// The arguments that are not tensors, as far as they differ from the defaults.
  std::vector<c10::IValue> others = {};
};

#define IS(...)                                                                                   \
  []([[maybe_unused]] double a, [[maybe_unused]] double b, [[maybe_unused]] double c) -> double { \
    return __VA_ARGS__;                                                                           \
  }

inline double floored_remainder(double a, double b) { return a - std::floor(a / b) * b; }

inline double inverse_erf(double value) {
  double root = 0;
  for (double step = 2; step > 1e-17; step /= 2) root += std::erf(root) < value ? step : -step;
  return root;
}

inline const std::vector<OpRow> kOpRows = {
    {"__and__.Tensor", kBits, IS(int(a) & int(b))},
    {"__lshift__.Scalar", kBits, IS(a * 4), {2}},
    {"__or__.Scalar", kBits, IS(int(a) | 6), {6}},
    {"__rshift__.Scalar", kBits, IS(std::floor(a / 2)), {1}},
    {"__xor__.Tensor", kBits, IS(int(a) ^ int(b))},
    {"abs", kNumbers, IS(std::abs(a))},
    {"acos", kFractions, IS(std::acos(a))},
    {"acosh", kPositiveNumbers, IS(std::acosh(a))},
    {"add.Scalar", kNumbers, IS(a + 6), {2, 3}},
    {"add.Tensor", kNumbers, IS(a + b)},
    {"addcdiv", kFractions, IS(a + 2 * b / c), {2}},
    {"addcmul", kNumbers, IS(a + 2 * b * c), {2}},
    {"asin", kFractions, IS(std::asin(a))},
    {"asinh", kNumbers, IS(std::asinh(a))},
    {"atan", kNumbers, IS(std::atan(a))},
    {"atan2", kNumbers, IS(std::atan2(a, b))},
    {"atanh", kFractions, IS(std::atanh(a))},
    {"bitwise_and.Tensor", kBits, IS(int(a) & int(b))},
    {"bitwise_left_shift.Tensor", kBits, IS(b < 0 ? 0 : a * std::exp2(b))},
    {"bitwise_not", kBits, IS(~int(a))},
    {"bitwise_or.Tensor", kBits, IS(int(a) | int(b))},
    {"bitwise_right_shift.Tensor", kBits, IS(std::floor(a / std::exp2(b < 0 ? 64 : b)))},
    {"bitwise_xor.Scalar", kBits, IS(int(a) ^ 5), {5}},
    {"ceil", kNumbers, IS(std::ceil(a))},
    {"celu", kFloats, IS(a > 0 ? a : 2 * std::expm1(a / 2)), {2}},
    {"clamp", kNumbers, IS(std::clamp(a, 1.0, 2.0)), {1, 2}},
    {"clamp_max", kNumbers, IS(std::min(a, 1.0)), {1}},
    {"clamp_min", kNumbers, IS(std::max(a, 1.0)), {1}},
    {"copysign.Tensor", kNumbers, IS(std::copysign(a, b))},
    {"cos", kNumbers, IS(std::cos(a))},
    {"cosh", kNumbers, IS(std::cosh(a))},
    {"deg2rad", kNumbers, IS(a / 180 * std::numbers::pi)},
    {"div.Tensor", kDivisors, IS(a / b)},
    {"div.Tensor_mode", kDivisors, IS(std::trunc(a / b)), {"trunc"}},
    {"elu", kFloats, IS(a > 0 ? 3 * a : 6 * std::expm1(a)), {2, 3}},
    {"eq.Tensor", kNumbers, IS(a == b)},
    {"erf", kNumbers, IS(std::erf(a))},
    {"erfc", kNumbers, IS(std::erfc(a))},
    {"erfinv", kFractions, IS(inverse_erf(a))},
    {"exp", kNumbers, IS(std::exp(a))},
    {"exp2", kNumbers, IS(std::exp2(a))},
    {"expm1", kNumbers, IS(std::expm1(a))},
    {"floor", kNumbers, IS(std::floor(a))},
    {"floor_divide", kDivisors, IS(std::floor(a / b))},
    {"fmax", kAnyFloats, IS(std::fmax(a, b))},
    {"fmax", kBits, IS(std::max(a, b))},
    {"fmin", kAnyFloats, IS(std::fmin(a, b))},
    {"fmod.Tensor", kDivisors, IS(std::fmod(a, b))},
    {"frac", kFloats, IS(std::fmod(a, 1))},
    {"ge.Tensor", kNumbers, IS(a >= b)},
    {"gelu", kFloats, IS(a* std::erfc(-a / std::numbers::sqrt2) / 2)},
    {"gelu",
     kFloats,
     IS(a * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (a + 0.044715 * a * a * a))) / 2),
     {"tanh"}},
    {"gt.Scalar", kNumbers, IS(a > 1), {1}},
    {"hardsigmoid", kFloats, IS(std::clamp(a / 6 + 0.5, 0.0, 1.0))},
    {"hardswish", kFloats, IS(a* std::clamp(a / 6 + 0.5, 0.0, 1.0))},
    {"hardtanh", kFloats, IS(std::clamp(a, -1.0, 1.0))},
    {"hypot", kAnyFloats, IS(std::hypot(a, b))},
    {"isclose", kNumbers, IS(std::abs(a - b) <= 1), {0.0, 1.0}},
    {"isfinite", kAnyFloats, IS(std::isfinite(a))},
    {"isinf", kAnyFloats, IS(std::isinf(a))},
    {"isnan", kAnyFloats, IS(std::isnan(a))},
    {"isneginf", kAnyFloats, IS(std::isinf(a) && a < 0)},
    {"isposinf", kAnyFloats, IS(std::isinf(a) && a > 0)},
    {"le.Tensor", kNumbers, IS(a <= b)},
    {"leaky_relu", kFloats, IS(a > 0 ? a : a / 100)},
    {"lerp.Tensor", kFractions, IS(std::lerp(a, b, c))},
    {"log", kPositiveNumbers, IS(std::log(a))},
    {"log10", kPositiveNumbers, IS(std::log10(a))},
    {"log1p", kPositiveNumbers, IS(std::log1p(a))},
    {"log2", kPositiveNumbers, IS(std::log2(a))},
    {"log_sigmoid", kFloats, IS(-std::log1p(std::exp(-a)))},
    {"logaddexp", kAnyFloats, IS(std::log(std::exp(a) + std::exp(b)))},
    {"logical_and", kNumbers, IS(a != 0 && b != 0)},
    {"logical_not", kNumbers, IS(a == 0)},
    {"logical_or", kNumbers, IS(a != 0 || b != 0)},
    {"logical_xor", kNumbers, IS((a != 0) != (b != 0))},
    {"logit", kFractions, IS(std::log(a / (1 - a)))},
    {"logit", kNumbers, IS(-std::log(1 / std::clamp(a, 0.125, 0.875) - 1)), {0.125}},
    {"lt.Tensor", kNumbers, IS(a < b)},
    {"masked_fill.Scalar", kNumbers, IS(b != 0 ? 9 : a), {9}},
    {"max.other", kNumbers, IS(std::max(a, b))},
    {"maximum", kAnyFloats, IS(std::isunordered(a, b) ? NAN : std::max(a, b))},
    {"min.other", kNumbers, IS(std::min(a, b))},
    {"minimum", kAnyFloats, IS(std::isunordered(a, b) ? NAN : std::min(a, b))},
    {"mish", kFloats, IS(a* std::tanh(std::log1p(std::exp(a))))},
    {"mul.Tensor", kNumbers, IS(a* b)},
    {"nan_to_num", kAnyFloats, IS(std::isnan(a) ? 5 : std::clamp(a, -7.0, 6.0)), {5.0, 6.0, -7.0}},
    {"ne.Tensor", kAnyFloats, IS(a != b)},
    {"neg", kNumbers, IS(-a)},
    {"pow.Scalar", kPositiveNumbers, IS(std::pow(3, a)), {3}},
    {"pow.Tensor_Scalar", kNumbers, IS(a* a* a), {3}},
    {"pow.Tensor_Tensor", kPositiveNumbers, IS(std::pow(a, b))},
    {"rad2deg", kNumbers, IS(a / std::numbers::pi * 180)},
    {"reciprocal", kDivisors, IS(1 / a)},
    {"relu", kNumbers, IS(std::max(a, 0.0))},
    {"relu6", kNumbers, IS(std::clamp(a, 0.0, 6.0))},
    {"remainder.Tensor", kDivisors, IS(floored_remainder(a, b))},
    {"round", kNumbers, IS(std::nearbyint(a))},
    {"rsqrt", kPositiveNumbers, IS(1 / std::sqrt(a))},
    {"rsub.Scalar", kNumbers, IS(9 - 2 * a), {9, 2}},
    {"rsub.Tensor", kNumbers, IS(b - 2 * a), {2}},
    {"selu", kFloats, IS(1.0507009873554805 * (a > 0 ? a : 1.6732632423543772 * std::expm1(a)))},
    {"sigmoid", kNumbers, IS(1 / (1 + std::exp(-a)))},
    {"sign", kNumbers, IS((a > 0) - (a < 0))},
    {"signbit", kNumbers, IS(std::signbit(a))},
    {"silu", kFloats, IS(a / (1 + std::exp(-a)))},
    {"sin", kNumbers, IS(std::sin(a))},
    {"sinc", kNumbers, IS(a == 0 ? 1 : std::sin(a * std::numbers::pi) / (a * std::numbers::pi))},
    {"sinh", kNumbers, IS(std::sinh(a))},
    {"softplus", kFloats, IS(std::log1p(std::exp(a)))},
    {"sqrt", kPositiveNumbers, IS(std::sqrt(a))},
    {"square", kNumbers, IS(a* a)},
    {"sub.Tensor", kNumbers, IS(a - 2 * b), {2}},
    {"tan", kFractions, IS(std::tan(a))},
    {"tanh", kNumbers, IS(std::tanh(a))},
    {"threshold", kNumbers, IS(a > 1 ? a : 9), {1, 9}},
    {"true_divide.Scalar", kNumbers, IS(a / 3), {3}},
    {"trunc", kNumbers, IS(std::trunc(a))},
    {"where.self", kNumbers, IS(a != 0 ? b : c)},
    {"xlogy.Tensor", kPositiveNumbers, IS(a* std::log(b))},
};

#undef IS

}  // namespace sconce_test
