#include <ATen/native/elementwise/Operand.h>

namespace at::inline sconce::native {
namespace {

ScalarType promote(ScalarType so_far, ScalarType next) {
  return so_far == ScalarType::Undefined ? next : promoteTypes(so_far, next);
}

ScalarType combine(ScalarType higher, ScalarType lower) {
  if (lower == ScalarType::Undefined || isFloatingType(higher)) return higher;
  const bool lower_counts =
      higher == ScalarType::Undefined || higher == kBool || isFloatingType(lower);
  return lower_counts ? promote(higher, lower) : higher;
}

}  // namespace

ScalarType promoted_type(ArrayRef<Operand> operands) {
  ScalarType tensors = ScalarType::Undefined;
  ScalarType dimensionless = ScalarType::Undefined;
  ScalarType numbers = ScalarType::Undefined;
  for (const Operand& operand : operands) {
    if (!operand.promoted) continue;
    const ScalarType dtype = operand.dtype();
    if (!operand.is_scalar()) {
      tensors = promote(tensors, dtype);
    } else if (operand.tensor && !operand.tensor->unsafeGetTensorImpl()->is_wrapped_number()) {
      dimensionless = promote(dimensionless, dtype);
    } else {
      numbers = promote(numbers, dtype == kDouble ? kFloat : dtype);
    }
  }
  return combine(tensors, combine(dimensionless, numbers));
}

}  // namespace at::inline sconce::native
