#include <ATen/core/boxing/KernelFunction.h>

namespace c10::detail::inline sconce {

void Signature::describe(std::vector<std::string>& arguments,
                         std::vector<std::string>& returns) const {
  for (const TypeName name : argument_types) arguments.push_back(name());
  for (const TypeName name : return_types) returns.push_back(name());
}

void replace_arguments(Stack& stack, size_t count, std::initializer_list<IValue> results) {
  stack.resize(stack.size() - count);
  stack.insert(stack.end(), results);
}

}  // namespace c10::detail::inline sconce
