#include <ATen/program/run/Precision.h>

#include <ATen/Functions.h>

#include <algorithm>
#include <cmath>

namespace at::inline sconce::program {
namespace {

// A number this large hides a score, and the dtype's largest will do as well.
constexpr double kMaskValue = 1e9;

double largest(ScalarType narrow) { return narrow == kHalf ? 65504 : 0x1.FEp127; }

bool is_wrapped(const Tensor& tensor) { return tensor.unsafeGetTensorImpl()->is_wrapped_number(); }

template <class Cast>
void cast_tensors(IValue& operand, const Cast& cast) {
  if (operand.isTensor() && operand.toTensor().defined()) operand = cast(operand.toTensor());
  if (!operand.isTensorList()) return;
  std::vector<Tensor> list = operand.toTensorVector();
  for (Tensor& tensor : list) tensor = cast(tensor);
  operand = std::move(list);
}

void saturate_number(IValue& operand, ScalarType narrow, CallSite site) {
  const bool wrapped =
      operand.isTensor() && operand.toTensor().defined() && is_wrapped(operand.toTensor());
  if (!wrapped && !operand.isDouble()) return;
  const double value = wrapped ? operand.toTensor().item(site).toDouble() : operand.toDouble();
  if (!std::isfinite(value) || std::abs(value) < std::max(kMaskValue, largest(narrow))) return;
  const double limit = std::copysign(largest(narrow), value);
  operand = wrapped ? IValue(at::detail::wrap_number(limit)) : IValue(limit);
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
  const Tensor finite = tensor.clamp(-largest(narrow), largest(narrow), site);
  return at::where(tensor.isinf(site), tensor, finite, site)
      .to(narrow, false, false, std::nullopt, site);
}

void reconcile(Stack& operands, const FunctionSchema& schema, ScalarType narrow, CallSite site) {
  // Squares overflow a half, and a view of the bits needs all 32.
  if (schema.name() == "aten::pow" || schema.name() == "aten::square" ||
      schema.operator_name() == OperatorName{"aten::view", "dtype"}) {
    return autocast(operands, kFloat, site);
  }
  if (!schema.is_mutable() && std::ranges::any_of(schema.returns(), &Argument::alias_info)) return;

  bool has_narrow = false;
  bool writes_wide = false;
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i].for_each_tensor([&](const Tensor& tensor) {
      has_narrow = has_narrow || tensor.scalar_type() == narrow;
      writes_wide =
          writes_wide || (tensor.scalar_type() == kFloat && schema.arguments()[i].is_write());
    });
  }
  for (size_t i = 0; has_narrow && i < operands.size(); ++i) {
    if (schema.arguments()[i].is_write()) continue;
    if (!writes_wide) saturate_number(operands[i], narrow, site);
    cast_tensors(operands[i], [&](const Tensor& tensor) {
      if (!writes_wide) return narrowed(tensor, narrow, site);
      return tensor.scalar_type() == narrow ? tensor.to(kFloat, false, false, std::nullopt, site)
                                            : tensor;
    });
  }
}

}  // namespace at::inline sconce::program
