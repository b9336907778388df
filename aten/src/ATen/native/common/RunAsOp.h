#pragma once

#include <ATen/core/dispatch/TypedCall.h>

namespace at::inline sconce::native {

/// For work that has no schema: runs `body`, which returns the tensors it makes from `inputs`,
/// with the name, call site and ticket flow of an operator.
template <class Body>
auto run_as_op(const char* name, CallSite site, const ArrayRef<const Tensor*>& inputs,
               const Body& body) {
  const auto describe = [](const void* erased) {
    Stack stack;
    for (const Tensor* input : *static_cast<const ArrayRef<const Tensor*>*>(erased))
      stack.emplace_back(*input);
    return c10::detail::describe_arguments(stack);
  };
  const c10::detail::OpFrame frame({name, site, &inputs, describe});
  c10::detail::OperandSummary operands;
  for (const Tensor* input : inputs) operands.add(*input);
  TORCH_CHECK(!operands.keys.has(DispatchKey::Undefined), "an argument is an undefined tensor");
  static constexpr c10::detail::ArgumentRoles kOnlyReads;
  c10::detail::TicketFlow flow(kOnlyReads, operands.has_tickets, &inputs,
                               &c10::detail::list_tensors<ArrayRef<const Tensor*>>);
  return c10::detail::run_in_flow(flow, body);
}

}  // namespace at::inline sconce::native
