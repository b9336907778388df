#include <ATen/native/elementwise/Chain.h>

#include <ATen/native/cuda/elementwise/Elementwise.h>

#include <fmt/format.h>

#include <bit>

// The kernel's operands are the results, the tensors, and then the bits of each number.
namespace at::inline sconce::native::cuda {

std::shared_ptr<const CustomElementwise> fused_kernel(const Chain& chain) {
  const Expression& expression = chain.expression;
  size_t slot = expression.results.size();
  std::vector<std::string> inputs(chain.sources.size());
  for (std::string& input : inputs) input = fmt::format("x{}", slot++);
  std::vector<std::string> numbers;
  numbers.reserve(chain.numbers.size());
  for (const Scalar& number : chain.numbers) {
    const std::string bits = fmt::format("x{}", slot++);
    numbers.push_back(number.isFloatingPoint() ? fmt::format("__longlong_as_double({})", bits)
                                               : bits);
  }

  const ExpressionText text = text_of(expression, inputs, numbers);
  ElementwiseBody body{.name = "Fused" + text.name,
                       .statements = text.statements,
                       .outputs = text.results.size(),
                       .can_assert = text.can_assert};
  for (size_t i = 0; i < body.outputs; ++i) body.statements += store_statement(i, text.results[i]);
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
