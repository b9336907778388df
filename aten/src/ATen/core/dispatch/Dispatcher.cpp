#include <ATen/core/dispatch/Dispatcher.h>

#include <ATen/core/internal/Registry.h>

namespace c10::inline sconce {

using detail::Registry;

const FunctionSchema& OperatorHandle::schema() const {
  if (entry_->schema) return *entry_->schema;
  AT_ERROR(entry_->name, " has kernels but no schema: def() it");
}

bool OperatorHandle::hasKernelForDispatchKey(DispatchKey key) const {
  return Registry::instance().registered_keys(*entry_).has(key);
}

bool OperatorHandle::hasComputedKernelForDispatchKey(DispatchKey key) const {
  return key < DispatchKey::Undefined &&
         !Registry::instance().is_missing(*entry_->table[static_cast<size_t>(key)]);
}

const void* OperatorHandle::check_signature(const detail::Signature& signature) const {
  return Registry::instance().intern(*entry_, signature);
}

void OperatorHandle::callBoxed(Stack* stack, CallSite site) const {
  const size_t count = std::min(schema().arguments().size(), stack->size());
  // The kernel consumes the stack's own, but errors and tickets need the arguments afterwards.
  const Stack arguments = torch::jit::last(*stack, count).vec();
  detail::OperandSummary operands;
  for (size_t i = 0; i < count; ++i) {
    const IValue& argument = arguments[i];
    argument.isDevice() ? operands.add(argument.toDevice()) : operands.add(argument);
    if (argument.isInt() && schema().arguments()[i].is_dtype())
      operands.add(static_cast<ScalarType>(argument.toInt()));
  }
  const detail::OpFrame frame({entry_->display_name, site, &arguments, [](const void* held) {
                                 return detail::describe_arguments(
                                     *static_cast<const Stack*>(held));
                               }});
  detail::TicketFlow flow(entry_->roles, operands.has_tickets, &arguments,
                          &detail::list_tensors<Stack>);
  detail::run_in_flow(flow, [&] {
    redispatchBoxed(detail::OperatorEntry::with_modes(operands.keys), stack);
    return torch::jit::last(*stack, schema().returns().size());
  });
}

void OperatorHandle::redispatchBoxed(DispatchKeySet keys, Stack* stack) const {
  detail::call_with_stack(*entry_, keys, *stack);
}

Dispatcher& Dispatcher::singleton() {
  static Dispatcher dispatcher;
  return dispatcher;
}

std::optional<OperatorHandle> Dispatcher::findSchema(const OperatorName& name) const {
  const detail::OperatorEntry* entry = Registry::instance().find(name);
  return entry != nullptr ? std::optional(OperatorHandle(*entry)) : std::nullopt;
}

OperatorHandle Dispatcher::findSchemaOrThrow(const char* name, const char* overload_name) const {
  const OperatorName wanted{name, overload_name};
  if (const auto op = findSchema(wanted)) return *op;
  std::vector<OperatorName> overloads = getAllOpNames();
  std::erase_if(overloads, [&](const OperatorName& other) { return other.name != wanted.name; });
  AT_ERROR("there is no operator ", wanted,
           overloads.empty() ? "" : str("; there are ", overloads));
}

std::vector<OperatorName> Dispatcher::getAllOpNames() const { return Registry::instance().names(); }

}  // namespace c10::inline sconce

namespace c10::detail::inline sconce {

DispatchKeySet process_keys;

void call_with_stack(const OperatorEntry& op, DispatchKeySet keys, Stack& stack) {
  const OperatorHandle handle(op);
  const FunctionSchema& schema = handle.schema();
  TORCH_CHECK(stack.size() >= schema.arguments().size(), "the stack holds only ", stack.size(),
              " values for ", schema);
  const size_t expected = stack.size() - schema.arguments().size() + schema.returns().size();
  const RegisteredKernel& found = op.lookup(keys);
  found.kernel.boxed(found.kernel, handle, keys, stack);
  TORCH_CHECK(stack.size() == expected, "the kernel at ", found.origin, " left ", stack.size(),
              " values on the stack instead of ", expected);
}

void rethrow_from_op() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    C10_THROW_ERROR(OutOfMemoryError, "the host is out of memory");
  }
}

}  // namespace c10::detail::inline sconce
