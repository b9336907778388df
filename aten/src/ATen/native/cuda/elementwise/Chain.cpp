#include <ATen/native/elementwise/Chain.h>

#include <ATen/native/cuda/elementwise/Elementwise.h>

#include <fmt/format.h>

#include <bit>

// The kernel's operands are the results, the tensors, and then the bits of each number.
namespace at::inline sconce::native::cuda {
namespace {

std::string expression(const Chain& chain, Chain::Value value) {
  if (value.kind == Chain::Value::kStep) return fmt::format("y{}", value.index);
  if (value.kind != Chain::Value::kNumber) {
    const auto position = std::ranges::find(chain.tensors, value) - chain.tensors.begin();
    return fmt::format("x{}", chain.results.size() + position);
  }
  const size_t slot = chain.results.size() + chain.tensors.size() + value.index;
  return chain.numbers[value.index].isFloatingPoint()
             ? fmt::format("__longlong_as_double(x{})", slot)
             : fmt::format("x{}", slot);
}

}  // namespace

std::shared_ptr<const CustomElementwise> fused_kernel(const Chain& chain) {
  constexpr size_t kStepsInName = 4;
  ElementwiseBody body{.name = "Fused", .statements = "", .outputs = chain.results.size()};
  for (size_t i = 0; i < chain.steps.size(); ++i) {
    const Chain::Step& step = chain.steps[i];
    std::vector<std::string> inputs;
    for (const Chain::Value input : step.inputs) inputs.push_back(expression(chain, input));
    body.statements += functor_statements(step.computation, inputs, fmt::format("y{}", i));
    body.can_assert |= step.computation.checked;
    if (i < kStepsInName) body.name += functor_info(step.computation.functor).name;
  }
  for (size_t i = 0; i < chain.results.size(); ++i) {
    body.statements += store_statement(i, expression(chain, chain.results[i]));
  }
  return std::make_shared<CustomElementwise>(std::move(body));
}

at::detail::FusedResults run_fused(const CustomElementwise& kernel, const Chain& chain,
                                   ArrayRef<const Tensor*> tensors) {
  SmallVector<Operand, 8> operands;
  for (const Tensor* tensor : tensors) operands.emplace_back(*tensor);
  for (const Scalar& number : chain.numbers) {
    operands.emplace_back(
        number.isFloatingPoint() ? Scalar(std::bit_cast<int64_t>(number.toDouble())) : number);
  }
  return kernel(operands, chain.result_types);
}

}  // namespace at::inline sconce::native::cuda
