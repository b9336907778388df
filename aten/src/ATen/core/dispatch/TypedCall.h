#pragma once

#include <ATen/core/boxing/TypedArguments.h>
#include <c10/core/detail/OpFrame.h>

namespace c10::detail::inline sconce {

/// Runs a kernel on a stack that holds just its arguments, and checks what it leaves there.
TORCH_API void call_with_stack(const OperatorEntry& op, DispatchKeySet keys, Stack& stack);

template <class T>
T unbox_results(std::type_identity<T> /*type*/, const OperatorEntry& op,
                const TypedArguments& arguments, IValue* results) {
  if constexpr (std::is_reference_v<T>) {
    return arguments.written(op, *results);
  } else {
    return unbox<T>(*results);
  }
}

template <class... Ts>
std::tuple<Ts...> unbox_results(std::type_identity<std::tuple<Ts...>> /*type*/,
                                const OperatorEntry& op, const TypedArguments& arguments,
                                IValue* results) {
  return [&]<size_t... kNth>(std::index_sequence<kNth...>) {
    return std::tuple<Ts...>{
        unbox_results(std::type_identity<Ts>(), op, arguments, results + kNth)...};
  }(std::index_sequence_for<Ts...>());
}

template <class Return>
SCONCE_COLD Return call_boxed(const OperatorEntry& op, DispatchKeySet keys,
                              const TypedArguments& arguments) {
  Stack stack = arguments.box();
  call_with_stack(op, keys, stack);
  if constexpr (!std::is_void_v<Return>) {
    return unbox_results(std::type_identity<Return>(), op, arguments, stack.data());
  }
}

template <class Function>
struct TypedCall;

template <class Return, class... Args>
struct TypedCall<Return(Args...)> {
  /// `signature` is the interned form of Return(Args...).
  static C10_NOINLINE Return call(const OperatorEntry& op, const void* signature, CallSite site,
                                  Args... args) {
    OperandSummary operands;
    (operands.add(args), ...);
    const void* const values[] = {&args..., nullptr};
    const TypedArguments arguments{kTypes, values};
    const OpFrame frame({op.display_name, site, &arguments, &TypedArguments::describe});
    TicketFlow flow(op.roles, operands.has_tickets, &arguments, &TypedArguments::list);
    const DispatchKeySet keys = OperatorEntry::with_modes(operands.keys);
    return run_in_flow(flow, [&]() __attribute__((always_inline)) -> Return {
      return run(op, signature, keys, arguments, args...);
    });
  }

  static Return redispatch(const OperatorEntry& op, const void* signature, DispatchKeySet keys,
                           Args... args) {
    const void* const values[] = {&args..., nullptr};
    return run(op, signature, keys, {kTypes, values}, args...);
  }

 private:
  static constexpr const ArgumentType* kTypes[] = {&kArgumentType<std::remove_cvref_t<Args>>...,
                                                   nullptr};

  static C10_ALWAYS_INLINE Return run(const OperatorEntry& op, const void* signature,
                                      DispatchKeySet keys, const TypedArguments& arguments,
                                      Args&... args) {
    const RegisteredKernel& found = op.lookup(keys);
    if (C10_UNLIKELY(found.direct_signature != signature)) {
      return call_boxed<Return>(op, keys, arguments);
    }
    return reinterpret_cast<Return (*)(Args...)>(found.kernel.function)(args...);
  }
};

}  // namespace c10::detail::inline sconce
