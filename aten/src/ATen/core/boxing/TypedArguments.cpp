#include <ATen/core/boxing/TypedArguments.h>

namespace c10::detail::inline sconce {

Stack TypedArguments::box() const {
  Stack stack;
  for (size_t i = 0; types[i] != nullptr; ++i) stack.push_back(types[i]->box(values[i]));
  return stack;
}

at::Tensor& TypedArguments::written(const OperatorEntry& op, const IValue& result) const {
  const at::Tensor* match = nullptr;
  for (size_t i = 0; types[i] != nullptr; ++i) {
    if (!types[i]->is_plain_tensor) continue;
    const auto* tensor = static_cast<const at::Tensor*>(values[i]);
    // The same tensor may also be an input, by a temporary.
    const bool is_preferred = match == nullptr || (op.roles.written >> i & 1) != 0;
    if (is_preferred && tensor->is_same(result.toTensor())) match = tensor;
  }
  TORCH_CHECK(match != nullptr, op.name, " must return the argument that it writes");
  return const_cast<at::Tensor&>(*match);
}

std::string TypedArguments::describe(const void* arguments) {
  return describe_arguments(static_cast<const TypedArguments*>(arguments)->box());
}

void TypedArguments::list(const void* arguments, ArgumentTensors& tensors) {
  const auto& [types, values] = *static_cast<const TypedArguments*>(arguments);
  for (size_t i = 0; types[i] != nullptr; ++i) types[i]->list(values[i], uint64_t{1} << i, tensors);
}

std::string describe_arguments(ArrayRef<IValue> arguments) {
  const std::string list = str(arguments);
  return list.substr(1, list.size() - 2);
}

}  // namespace c10::detail::inline sconce
