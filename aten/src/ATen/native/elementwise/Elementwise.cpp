#include <ATen/native/elementwise/Elementwise.h>

#include <ATen/OpMathType.h>
#include <ATen/math/Functors.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/elementwise/Binding.h>

namespace at::inline sconce::native {
namespace {

#define SCONCE_FUNCTOR_INFO(Name) {#Name, math::Name::kRules},
constexpr FunctorInfo kFunctors[] = {SCONCE_FOR_EACH_FUNCTOR(SCONCE_FUNCTOR_INFO)};

constexpr unsigned category(ScalarType dtype) {
  if (isFloatingType(dtype)) return math::kOnFloats;
  return dtype == kBool ? math::kOnBools : math::kOnIntegers;
}

void check_destination(unsigned rules, ScalarType result, const Tensor& out) {
  const bool exact = (rules & math::kSameOutput) != 0;
  TORCH_CHECK(exact ? result == out.scalar_type() : canCast(result, out.scalar_type()),
              "a result of dtype ", result, " cannot be stored in a tensor of ", out.scalar_type());
}

bool exceeds_int64(const Operand& input) { return input.number.exceeds_int64(); }

SCONCE_COLD Tensor with_numbers_narrowed(const Computation& computation, Destination destination,
                                         ArrayRef<Operand> inputs) {
  std::vector<Operand> narrowed = inputs.vec();
  for (Operand& input : narrowed) input.number = narrowed_for(computation.compute, input.number);
  return elementwise(computation, destination, narrowed);
}

}  // namespace

SCONCE_THREAD_LOCAL ElementwiseRecorder* elementwise_recorder;

const FunctorInfo& functor_info(FunctorId functor) {
  return kFunctors[static_cast<size_t>(functor)];
}

Scalar narrowed_for(ScalarType compute, const Scalar& number) {
  if (!number.exceeds_int64()) return number;
  return isFloatingType(compute) ? Scalar(number.toDouble())
                                 : Scalar(static_cast<int64_t>(number.toUInt64()));
}

bool Computation::divides() const { return (functor_info(functor).rules & math::kDivides) != 0; }

void throw_division_by_zero() { AT_ERROR("ZeroDivisionError: integer division by zero"); }

Tensor elementwise(FunctorId functor, Destination destination, ArrayRef<Operand> inputs) {
  return elementwise(functor, promoted_type(inputs), destination, inputs);
}

Tensor elementwise(FunctorId functor, ScalarType common, Destination destination,
                   ArrayRef<Operand> inputs) {
  const unsigned rules = functor_info(functor).rules;
  if ((rules & math::kToFloat) == math::kToFloat && !isFloatingType(common)) common = kFloat;
  TORCH_CHECK_NOT_IMPLEMENTED((rules & category(common)) != 0, "not implemented for ", common);
  const ScalarType result = (rules & math::kPredicate) != 0 ? kBool : common;
  if (destination.tensor != nullptr) check_destination(rules, result, *destination.tensor);

  Computation computation{functor, common, compute_type(common), result};
  computation.checked = (rules & math::kDivides) != 0 && !isFloatingType(common);
  const bool wide_scalars = (rules & math::kWideScalars) != 0 && isReducedFloatingType(common);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Operand& input = inputs[i];
    if (!input.promoted) {
      if (input.source == Source::Number) input.number.check_fits(toOpMathType(common));
    } else if (common != computation.compute && input.dtype() != common) {
      computation.rounded |= (wide_scalars && input.is_scalar() ? 0 : 1) << i;
    }
  }
  return elementwise(computation, destination, inputs);
}

Tensor elementwise(Computation computation, Destination destination, ArrayRef<Operand> inputs) {
  if (C10_UNLIKELY(std::ranges::any_of(inputs, exceeds_int64))) {
    return with_numbers_narrowed(computation, destination, inputs);
  }
  if (C10_UNLIKELY(elementwise_recorder != nullptr)) {
    return elementwise_recorder->record(computation, destination, inputs);
  }
  if (computation.checked && !computation.divides() && inputs[1].tensor->is_cpu()) {
    inputs[1].tensor->item().check_fits(computation.common);
    computation.checked = false;
  }
#if SCONCE_WITH_CUDA
  const auto is_on_cuda = [](const Operand& input) {
    return input.tensor && input.tensor->is_cuda();
  };
  if (destination.tensor == nullptr && !computation.checked &&
      std::ranges::any_of(inputs, is_on_cuda)) {
    return cuda::elementwise(computation, inputs);
  }
#endif
  Binding binding(inputs, computation.result, destination);
  if (binding.traversal().numel > 0) {
    const Tensor* const out = destination.tensor;
    const bool can_fail = computation.checked && inputs[1].tensor != nullptr;
    StorageImpl* const withheld =
        out != nullptr ? begin_write(*out, c10::detail::CanFail{can_fail}) : nullptr;
    if (can_fail && out != nullptr && (withheld != nullptr || out->is_cpu())) {
      // A failure must leave every element as it is.
      return convert(elementwise(computation, {}, inputs), out->scalar_type(), in_place(*out));
    }
    execute(binding.device(), ElementwiseProblem{computation, binding.traversal(), withheld});
  }
  return destination.tensor == nullptr ? std::move(binding.results()[0]) : Tensor();
}

}  // namespace at::inline sconce::native
