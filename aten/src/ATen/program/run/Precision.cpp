#include <ATen/program/run/Precision.h>

#include <ATen/Functions.h>
#include <ATen/Fuse.h>
#include <ATen/program/passes/Traits.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace at::inline sconce::program {
namespace {

// A value this low is there to hide a score, and the dtype's lowest will do as well.
constexpr double kMaskValue = -1e9;

double largest(ScalarType narrow) { return narrow == kHalf ? 65504 : 0x1.FEp127; }

bool is_wrapped(const IValue& operand) { return operand.isTensor() && number_in(operand); }

template <class Cast>
void cast_tensors(IValue& operand, const Cast& cast) {
  if (operand.isTensor() && operand.toTensor().defined()) operand = cast(operand.toTensor());
  for (const auto kind : {IValue::Container::GenericList, IValue::Container::Tuple}) {
    if (!operand.is(kind)) continue;
    std::vector<IValue> items = operand.items_of(kind).vec();
    for (IValue& item : items) cast_tensors(item, cast);
    operand = {kind, std::move(items)};
  }
  if (!operand.isTensorList()) return;
  std::vector<Tensor> list = operand.toTensorVector();
  for (Tensor& tensor : list) tensor = cast(tensor);
  operand = std::move(list);
}

// The value of a finite number that `narrow` cannot hold. Sizes and dimensions are no such values.
std::optional<double> number_past(ScalarType narrow, const IValue& operand,
                                  const Argument& argument) {
  const bool is_value =
      operand.isDouble() || (operand.isInt() && argument.type_name().starts_with("Scalar"));
  if (!is_value && !is_wrapped(operand)) return std::nullopt;
  const double value = number_in(operand).value().toDouble();
  if (!std::isfinite(value) || std::abs(value) <= largest(narrow)) return std::nullopt;
  return value;
}

// Whether the dtype's limit can stand for a number past it. A factor's cannot, and what a user's
// operator does with a number is unknown.
bool saturates(const Node& call, const Argument& argument, double number) {
  static const std::set<std::string_view> kFillsAndBounds{
      "fill_value", "max",           "max_val", "min",       "min_val", "nan",
      "neginf",     "padding_value", "posinf",  "threshold", "value"};
  if (is_foreign(call) || call.op.value().schema().name().starts_with("aten::addc")) return false;
  return argument.name() == "other" ? number <= kMaskValue
                                    : kFillsAndBounds.contains(argument.name());
}

bool asks_for_another_dtype(const Node& call, ScalarType narrow) {
  const Operand* const dtype = call.operand_named("dtype");
  return dtype != nullptr && dtype->constant.isInt() && dtype->constant.toScalarType() != narrow;
}

// These take any two floating dtypes, and give the wider.
bool promotes(const FunctionSchema& schema) {
  static const std::set<std::string_view> kNames{
      "aten::add",          "aten::addcdiv",     "aten::addcmul", "aten::atan2",     "aten::clamp",
      "aten::clamp_max",    "aten::clamp_min",   "aten::div",     "aten::eq",        "aten::fmod",
      "aten::floor_divide", "aten::ge",          "aten::gt",      "aten::hypot",     "aten::le",
      "aten::lt",           "aten::masked_fill", "aten::max",     "aten::maximum",   "aten::min",
      "aten::minimum",      "aten::mul",         "aten::ne",      "aten::remainder", "aten::rsub",
      "aten::sub",          "aten::true_divide", "aten::where"};
  return !schema.is_mutable() && kNames.contains(schema.name());
}

struct Mixture {
  bool has_narrow = false;
  bool has_wide = false;  // A float32 tensor, or a number that needs one.
  bool has_wide_with_dims = false;
  bool writes_wide = false;
};

Mixture mixture_of(const Stack& operands, const FunctionSchema& schema, ScalarType narrow) {
  Mixture found;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Argument& argument = schema.arguments()[i];
    found.has_wide |= number_past(narrow, operands[i], argument).has_value();
    operands[i].for_each_tensor([&](const Tensor& tensor) {
      found.has_narrow |= tensor.scalar_type() == narrow;
      if (tensor.scalar_type() != kFloat) return;
      found.has_wide = true;
      found.has_wide_with_dims |= tensor.dim() > 0;
      found.writes_wide |= argument.is_write();
    });
  }
  return found;
}

}  // namespace

void autocast(Stack& operands, ScalarType dtype, CallSite site) {
  for (IValue& operand : operands) {
    cast_tensors(operand, [&](const Tensor& tensor) {
      const ScalarType its = tensor.scalar_type();
      return its == kFloat || isReducedFloatingType(its)
                 ? tensor.to(dtype, false, false, std::nullopt, site)
                 : tensor;
    });
  }
}

Tensor narrowed(const Tensor& tensor, ScalarType narrow, CallSite site) {
  if (tensor.scalar_type() != kFloat) return tensor;
  static const auto cast = at::fuse([](const Tensor& wide, bool to_half) {
    const ScalarType dtype = to_half ? kHalf : kBFloat16;
    const Tensor is_mask = wide.le(kMaskValue).logical_and(wide.gt(-INFINITY));
    return at::where(is_mask, wide.clamp_min(-largest(dtype)), wide).to(dtype);
  });
  return cast({tensor, site}, narrow == kHalf);
}

void reconcile(Stack& operands, const Node& call, ScalarType recorded, ScalarType narrow,
               CallSite site) {
  const FunctionSchema& schema = call.op.value().schema();
  const std::string& name = schema.name();
  // Squares overflow a half, and a view of the bits needs all 32.
  const bool needs_all = name == "aten::pow" || name == "aten::square" ||
                         (name == "aten::view" && schema.overload_name() == "dtype");
  if (needs_all && recorded == kFloat) return autocast(operands, kFloat, site);
  if (!schema.is_mutable() && std::ranges::any_of(schema.returns(), &Argument::alias_info)) return;

  const Mixture mixture = mixture_of(operands, schema, narrow);
  if (!mixture.has_narrow || !mixture.has_wide) return;
  if (promotes(schema)) {
    if (!mixture.has_wide_with_dims) autocast(operands, kFloat, site);
    return;
  }
  // A factor or a divisor may be out of range where the result is not.
  if (name == "aten::mul_" || name == "aten::div_") return;

  for (size_t i = 0; i < operands.size(); ++i) {
    const Argument& argument = schema.arguments()[i];
    // Attention takes a float32 mask as it is.
    if (argument.is_write() || ((argument.name() == "attn_mask" || argument.name() == "bias") &&
                                name == "aten::scaled_dot_product_attention"))
      continue;
    IValue& operand = operands[i];
    if (mixture.writes_wide) {
      cast_tensors(operand, [&](const Tensor& tensor) {
        return tensor.scalar_type() == narrow ? tensor.to(kFloat, false, false, std::nullopt, site)
                                              : tensor;
      });
    } else if (const std::optional<double> number = number_past(narrow, operand, argument)) {
      if (!saturates(call, argument, *number) || asks_for_another_dtype(call, narrow)) continue;
      const double limit = std::copysign(largest(narrow), *number);
      operand = is_wrapped(operand) ? IValue(at::detail::wrap_number(limit)) : IValue(limit);
    } else {
      cast_tensors(operand, [&](const Tensor& tensor) { return narrowed(tensor, narrow, site); });
    }
  }
}

}  // namespace at::inline sconce::program
