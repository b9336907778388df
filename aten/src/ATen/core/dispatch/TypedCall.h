#pragma once

#include <ATen/core/detail/Operands.h>
#include <c10/core/detail/OpFrame.h>

namespace c10::inline sconce::detail {

/// Runs a kernel on a stack that holds just its arguments, and checks what it leaves there.
TORCH_API void call_with_stack(const OperatorEntry& op, DispatchKeySet keys, Stack& stack);
TORCH_API std::string describe_arguments(ArrayRef<IValue> arguments);
/// Rethrows the current exception, but a std::bad_alloc as an OutOfMemoryError.
[[noreturn]] TORCH_API void rethrow_from_op();

template <class Function>
struct TypedCall;

template <class Return, class... Args>
struct TypedCall<Return(Args...)> {
  using Arguments = std::tuple<const std::remove_reference_t<Args>&...>;

  /// `signature` is the interned form of Return(Args...).
  static C10_NOINLINE Return call(const OperatorEntry& op, const void* signature, CallSite site,
                                  Args... args) {
    OperandSummary operands;
    (operands.add(args), ...);
    const Arguments arguments(args...);
    const OpFrame frame({op.display_name, site, &arguments, &describe});
    TicketFlow flow(op.roles, operands.has_tickets, &arguments, &list_tensors<Arguments>);
    const DispatchKeySet keys = OperatorEntry::with_modes(operands.keys);
    try {
      if constexpr (std::is_void_v<Return>) {
        redispatch(op, signature, keys, args...);
        if (C10_UNLIKELY(needs_ticket_flow())) flow.finish({}, false);
      } else {
        Return result = redispatch(op, signature, keys, args...);
        if (C10_UNLIKELY(needs_ticket_flow())) finish_flow(flow, result);
        return result;
      }
    } catch (...) {
      flow.abandon();
      rethrow_from_op();
    }
  }

  static C10_ALWAYS_INLINE Return redispatch(const OperatorEntry& op, const void* signature,
                                             DispatchKeySet keys, Args... args) {
    const RegisteredKernel& found = op.lookup(keys);
    if (C10_UNLIKELY(found.direct_signature != signature)) return call_boxed(op, keys, args...);
    return reinterpret_cast<Return (*)(Args...)>(found.kernel.function)(args...);
  }

 private:
  static SCONCE_COLD Stack box(const Arguments& arguments) {
    Stack stack;
    std::apply([&](const auto&... each) { (stack.push_back(IValue(each)), ...); }, arguments);
    return stack;
  }

  static SCONCE_COLD std::string describe(const void* arguments) {
    return describe_arguments(box(*static_cast<const Arguments*>(arguments)));
  }

  static SCONCE_COLD Return call_boxed(const OperatorEntry& op, DispatchKeySet keys, Args... args) {
    const Arguments arguments(args...);
    Stack stack = box(arguments);
    call_with_stack(op, keys, stack);
    if constexpr (!std::is_void_v<Return>) {
      return unbox_results(std::type_identity<Return>(), op, arguments, stack.data());
    }
  }

  /// A returned reference must be to the argument itself: the stack holds only a copy.
  template <class T>
  static T unbox_results(std::type_identity<T> /*type*/, const OperatorEntry& op,
                         const Arguments& arguments, IValue* results) {
    if constexpr (std::is_reference_v<T>) {
      const at::Tensor* match = nullptr;
      const auto consider = [&](const at::Tensor& tensor) {
        if (tensor.is_same(results->toTensor())) match = &tensor;
      };
      for_each_tensor(arguments, consider);
      TORCH_CHECK(match != nullptr, op.name, " must return the argument that it writes");
      return const_cast<at::Tensor&>(*match);
    } else {
      return unbox<T>(*results);
    }
  }

  template <class... Ts>
  static std::tuple<Ts...> unbox_results(std::type_identity<std::tuple<Ts...>> /*type*/,
                                         const OperatorEntry& op, const Arguments& arguments,
                                         IValue* results) {
    return [&]<size_t... kNth>(std::index_sequence<kNth...>) {
      return std::tuple<Ts...>{
          unbox_results(std::type_identity<Ts>(), op, arguments, results + kNth)...};
    }(std::index_sequence_for<Ts...>());
  }
};

}  // namespace c10::inline sconce::detail
