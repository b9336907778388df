#include <ATen/native/elementwise/Pointwise.h>

#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>

#include <cmath>
#include <limits>
#include <numbers>

namespace at::inline sconce::native::pointwise {
namespace {

using enum FunctorId;

bool is_one(const Scalar& alpha) {
  return !alpha.isFloatingPoint() && !alpha.isBoolean() && alpha.equal(1);
}

Tensor add_scaled(Destination to, const Operand& self, const Operand& other, const Scalar& alpha) {
  const ScalarType common = promoted_type({self, other});
  TORCH_CHECK(!alpha.isBoolean() || common == kBool, "a bool alpha needs bool tensors, not ",
              common);
  TORCH_CHECK(!alpha.isFloatingPoint() || isFloatingType(common), "alpha is ", alpha,
              ", a floating-point number, but the tensors are ", common);
  return elementwise(AddScaled, common, to, {self, other, parameter(alpha)});
}

void check_output_is(ScalarType result, Destination to) {
  TORCH_CHECK(to.tensor == nullptr || to.tensor->scalar_type() == result, "a result of dtype ",
              result, " cannot be stored in a tensor of ", to.tensor->scalar_type());
}

Tensor copy_unchanged(Destination to, const Tensor& self) {
  check_output_is(self.scalar_type(), to);
  return convert(self, self.scalar_type(), to);
}

Tensor limit(Destination to, const Tensor& self, std::optional<Operand> min,
             std::optional<Operand> max) {
  if (min && max) return elementwise(Clamp, to, {self, *min, *max});
  if (min) return elementwise(Maximum, to, {self, *min});
  TORCH_CHECK(max.has_value(), "at least one of min and max must be given");
  return elementwise(Minimum, to, {self, *max});
}

std::optional<FunctorId> shortcut_for_power(double exponent) {
  constexpr std::pair<double, FunctorId> kShortcuts[] = {
      {2, Square}, {3, Cube}, {0.5, Sqrt}, {-0.5, Rsqrt}, {-1, Reciprocal}, {-2, ReciprocalSquare}};
  for (const auto& [power, functor] : kShortcuts) {
    if (exponent == power) return functor;
  }
  return std::nullopt;
}

// Only floats hold a NaN to pass over.
Tensor extreme(FunctorId of_floats, FunctorId of_others, Destination to, ArrayRef<Operand> inputs) {
  const ScalarType common = promoted_type(inputs);
  return elementwise(isFloatingType(common) ? of_floats : of_others, common, to, inputs);
}

bool every_value_fits(ScalarType from, ScalarType to) {
  if (isFloatingType(from) && isIntegralType(to, false)) return false;
  return c10::detail::visit_dtype(from, [&]<class T>() {
    return Scalar(std::numeric_limits<T>::lowest()).fits(to) &&
           Scalar(std::numeric_limits<T>::max()).fits(to);
  });
}

}  // namespace

Tensor add(Destination to, const Operand& self, const Operand& other, const Scalar& alpha) {
  return is_one(alpha) ? elementwise(Add, to, {self, other}) : add_scaled(to, self, other, alpha);
}

Tensor sub(Destination to, const Operand& self, const Operand& other, const Scalar& alpha) {
  TORCH_CHECK(self.dtype() != kBool && other.dtype() != kBool,
              "bools cannot be subtracted; use ^, ~ or logical_not()");
  return is_one(alpha) ? elementwise(Sub, to, {self, other}) : add_scaled(to, self, other, -alpha);
}

Tensor rsub(Destination to, const Operand& self, const Operand& other, const Scalar& alpha) {
  return sub(to, other, self, alpha);  // NOLINT(readability-suspicious-call-argument)
}

Tensor div(Destination to, const Operand& self, const Operand& other,
           std::optional<std::string_view> rounding_mode) {
  if (!rounding_mode) return elementwise(Div, to, {self, other});
  TORCH_CHECK(*rounding_mode == "trunc" || *rounding_mode == "floor",
              "rounding_mode must be 'trunc', 'floor' or none, not '", *rounding_mode, "'");
  return elementwise(*rounding_mode == "trunc" ? DivTrunc : DivFloor, to, {self, other});
}

Tensor addcdiv(Destination to, const Tensor& self, const Tensor& numerator,
               const Tensor& denominator, const Scalar& value) {
  TORCH_CHECK(numerator.is_floating_point() || denominator.is_floating_point(), "cannot divide ",
              numerator.scalar_type(), " by ", denominator.scalar_type(),
              "; cast one to a floating-point dtype");
  return elementwise(Addcdiv, to, {self, numerator, denominator, parameter(value)});
}

Tensor pow(Destination to, const Operand& self, const Operand& exponent) {
  const ScalarType common = promoted_type({self, exponent});
  if (exponent.source != Source::Number) return elementwise(Pow, common, to, {self, exponent});
  const double power = exponent.number.toDouble();
  TORCH_CHECK(isFloatingType(common) || power >= 0,
              "integers cannot be raised to the negative power ", exponent.number);
  if (!isFloatingType(common)) exponent.number.check_fits(common);
  if (common == kBool) return elementwise(Ge, common, to, {self, exponent});
  if (const auto functor = shortcut_for_power(power))
    return elementwise(*functor, common, to, self);
  return elementwise(Pow, common, to, {self, exponent});
}

Tensor square(Destination to, const Tensor& self) { return pow(to, self, Scalar(2)); }

Tensor lerp(Destination to, const Tensor& self, const Tensor& end, const Operand& weight) {
  TORCH_CHECK(end.scalar_type() == self.scalar_type(), "end is ", end.scalar_type(),
              ", but the start is ", self.scalar_type());
  if (weight.source == Source::Number) {
    check_output_is(self.scalar_type(), to);
    return elementwise(Lerp, to, {self, end, parameter(weight)});
  }
  if (!weight.is_scalar()) {
    TORCH_CHECK(weight.dtype() == self.scalar_type(), "weight is ", weight.dtype(),
                ", but the start is ", self.scalar_type());
    check_output_is(self.scalar_type(), to);
  }
  return elementwise(Lerp, to, {self, end, weight});
}

Tensor round(Destination to, const Tensor& self, int64_t decimals) {
  if (decimals == 0) return elementwise(Round, to, Operand(self));
  const Scalar scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  return elementwise(RoundDecimals, to, {self, parameter(scale), parameter(Scalar(decimals < 0))});
}

Tensor logit(Destination to, const Tensor& self, std::optional<double> eps) {
  const double margin = eps && *eps >= 0 ? *eps : -std::numeric_limits<double>::infinity();
  return elementwise(Logit, to, {self, parameter(Scalar(margin))});
}

Tensor signbit(Destination to, const Tensor& self) {
  check_output_is(kBool, to);
  if (self.is_floating_point()) return elementwise(Signbit, to, Operand(self));
  return elementwise(Lt, self.scalar_type(), to, {self, Scalar(0)});
}

Tensor isneginf(Destination to, const Tensor& self) {
  check_output_is(kBool, to);
  return elementwise(Eq, to, {self, Scalar(-std::numeric_limits<double>::infinity())});
}

Tensor isposinf(Destination to, const Tensor& self) {
  check_output_is(kBool, to);
  return elementwise(Eq, to, {self, Scalar(std::numeric_limits<double>::infinity())});
}

Tensor deg2rad(Destination to, const Tensor& self) {
  return elementwise(Mul, to, {self, Scalar(std::numbers::pi / 180)});
}

Tensor rad2deg(Destination to, const Tensor& self) {
  return elementwise(Mul, to, {self, Scalar(180 / std::numbers::pi)});
}

Tensor fmax(Destination to, const Tensor& self, const Tensor& other) {
  return extreme(Fmax, Maximum, to, {self, other});
}

Tensor fmin(Destination to, const Tensor& self, const Tensor& other) {
  return extreme(Fmin, Minimum, to, {self, other});
}

Tensor clamp(Destination to, const Tensor& self, Bound min, Bound max) {
  const Operand itself(self);
  const ScalarType common = promoted_type({itself, min ? *min : itself, max ? *max : itself});
  TORCH_CHECK_NOT_IMPLEMENTED(common != kBool, "not implemented for ", common);
  check_output_is(common, to);
  if (min) min->check_fits(common);
  if (max) max->check_fits(common);
  return limit(to, self, min, max);
}

Tensor clamp(Destination to, const Tensor& self, TensorBound min, TensorBound max) {
  const auto bound = [](const Tensor* tensor) {
    return tensor != nullptr ? std::optional<Operand>(*tensor) : std::nullopt;
  };
  return limit(to, self, bound(given(min)), bound(given(max)));
}

Tensor clamp_min(Destination to, const Tensor& self, const Scalar& min) {
  return clamp(to, self, min, std::optional<Scalar>());
}

Tensor clamp_max(Destination to, const Tensor& self, const Scalar& max) {
  return clamp(to, self, std::optional<Scalar>(), max);
}

Tensor hardtanh(Destination to, const Tensor& self, const Scalar& min, const Scalar& max) {
  if (self.is_floating_point()) return clamp(to, self, min, max);
  TORCH_CHECK(
      self.is_signed() || (self.scalar_type() == kByte && min.toLong() >= 0 && max.toLong() >= 0),
      "a tensor of ", self.scalar_type(), " cannot be limited to [", min, ", ", max, "]");
  return clamp(to, self, Scalar(min.toLong()), Scalar(max.toLong()));
}

Tensor where(Destination to, const Tensor& condition, const Operand& self, const Operand& other) {
  TORCH_CHECK(condition.scalar_type() == kBool || condition.scalar_type() == kByte,
              "the condition must be Bool, not ", condition.scalar_type());
  const ScalarType common = promoted_type({self, other});
  for (const Operand* branch : {&self, &other}) {
    if (branch->source == Source::Number) saturated(branch->number, common).check_fits(common);
  }
  return elementwise(Where, common, to, {parameter(condition), self, other});
}

Tensor masked_fill(Destination to, const Tensor& self, const Tensor& mask, const Operand& value) {
  TORCH_CHECK(mask.scalar_type() == kBool, "the mask must be Bool, not ", mask.scalar_type());
  TORCH_CHECK(value.is_scalar(), "the value must have no dimensions, but its sizes are ",
              value.tensor->sizes());
  if (value.source == Source::Number) {
    value.number.check_fits(self.scalar_type());
  } else if (to.tensor != nullptr && overlap(*to.tensor, *value.tensor) != Overlap::None) {
    return masked_fill(to, self, mask, value.tensor->clone());
  }
  const ScalarType dtype = self.scalar_type();
  Computation computation{Where, dtype, compute_type(dtype), dtype};
  computation.rounded = dtype != computation.compute && value.dtype() != dtype ? 0b10 : 0;
  computation.checked = value.tensor != nullptr && !every_value_fits(value.dtype(), dtype);
  check_output_is(dtype, to);
  const Operand inputs[] = {mask, value, self};
  if (to.tensor != nullptr || elementwise_recorder != nullptr) {
    return elementwise(computation, to, inputs);
  }
  // Unlike other elementwise ops, this one gives a contiguous result.
  Tensor result = allocate(broadcast_sizes(self.sizes(), mask.sizes()), dtype, self.device());
  elementwise(computation, in_place(result), inputs);
  return result;
}

Tensor nan_to_num(Destination to, const Tensor& self, std::optional<double> nan,
                  std::optional<double> positive, std::optional<double> negative) {
  if (!self.is_floating_point()) return copy_unchanged(to, self);
  const double largest = c10::detail::visit_dtype(self.scalar_type(), []<class T>() {
    return static_cast<double>(std::numeric_limits<T>::max());
  });
  return elementwise(NanToNum, self.scalar_type(), to,
                     {self, Scalar(nan.value_or(0)), Scalar(positive.value_or(largest)),
                      Scalar(negative.value_or(-largest))});
}

Tensor isclose(Destination to, const Tensor& self, const Tensor& other, double relative,
               double absolute, bool equal_nan) {
  TORCH_CHECK(self.scalar_type() == other.scalar_type(), "cannot compare ", self.scalar_type(),
              " with ", other.scalar_type());
  TORCH_CHECK(relative >= 0 && absolute >= 0, "tolerances cannot be negative, but rtol is ",
              relative, " and atol ", absolute);
  // Float would call large integers equal that are not.
  const ScalarType common = self.is_floating_point() ? self.scalar_type() : kDouble;
  return elementwise(Isclose, common, to,
                     {self, other, parameter(Scalar(relative)), parameter(Scalar(absolute)),
                      parameter(Scalar(equal_nan))});
}

}  // namespace at::inline sconce::native::pointwise
