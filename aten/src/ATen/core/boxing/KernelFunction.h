#pragma once

#include <ATen/core/boxing/Unbox.h>

#include <typeinfo>

namespace c10::inline sconce {
class OperatorHandle;
}

namespace c10::detail::inline sconce {

/// Gives a type's name in a schema.
using TypeName = std::string (*)();

template <class... Ts>
inline constexpr std::array<TypeName, sizeof...(Ts)> kTypeNames{
    &Unbox<std::remove_cvref_t<Ts>>::name...};

/// A C++ function type, as the dispatcher knows it.
struct Signature {
  const std::type_info* type;
  ArrayRef<TypeName> argument_types;
  ArrayRef<TypeName> return_types;

  /// Appends the schema names of the arguments and of the results.
  void describe(std::vector<std::string>& arguments, std::vector<std::string>& returns) const;
};

/// A kernel. Every one can be called with a stack; a plain function can also be called directly.
struct KernelFunction {
  using Boxed = void (*)(const KernelFunction&, const OperatorHandle&, DispatchKeySet, Stack&);

  Boxed boxed = nullptr;  ///< Null in a fallthrough, which passes the call on to the next key.
  void (*function)() = nullptr;
  std::shared_ptr<void> closure = nullptr;
  const Signature* signature = nullptr;  ///< Null if the kernel itself takes a stack.
  bool direct = false;                   ///< `function` has exactly that signature.
};

/// Puts `results` in place of the last `count` values.
TORCH_API void replace_arguments(Stack& stack, size_t count, std::initializer_list<IValue> results);

/// A result takes no place on the stack if it is void, and one for each element of a tuple.
template <class T>
struct Results {
  static constexpr ArrayRef<TypeName> kNames = kTypeNames<T>;
  static C10_NOINLINE void replace(Stack& stack, size_t count, const T& result) {
    replace_arguments(stack, count, {IValue(result)});
  }
};

template <>
struct Results<void> {
  static constexpr ArrayRef<TypeName> kNames{};
};

template <class... Ts>
struct Results<std::tuple<Ts...>> {
  static constexpr ArrayRef<TypeName> kNames = kTypeNames<Ts...>;
  static C10_NOINLINE void replace(Stack& stack, size_t count, const std::tuple<Ts...>& results) {
    std::apply([&](const auto&... each) { replace_arguments(stack, count, {IValue(each)...}); },
               results);
  }
};

template <class Function>
struct Boxing;

template <class Return, class... Args>
struct Boxing<Return(Args...)> {
  using Indices = std::index_sequence_for<Args...>;

  static constexpr Signature kSignature{&typeid(Return(Args...)), kTypeNames<Args...>,
                                        Results<Return>::kNames};

  /// Replaces the arguments on top of the stack with the results of `callable`.
  template <class Callable, size_t... kIndex>
  static void call(Callable&& callable, Stack& stack, std::index_sequence<kIndex...> /*indices*/) {
    constexpr size_t kCount = sizeof...(Args);
    [[maybe_unused]] IValue* const arguments = stack.data() + (stack.size() - kCount);
    if constexpr (std::is_void_v<Return>) {
      callable(unbox<Args>(arguments[kIndex])...);
      replace_arguments(stack, kCount, {});
    } else {
      Results<Return>::replace(stack, kCount, callable(unbox<Args>(arguments[kIndex])...));
    }
  }

  static void call_function(const KernelFunction& kernel, const OperatorHandle& /*op*/,
                            DispatchKeySet /*keys*/, Stack& stack) {
    call(reinterpret_cast<Return (*)(Args...)>(kernel.function), stack, Indices());
  }

  template <class Callable>
  static KernelFunction make(Callable callable) {
    if constexpr (std::is_convertible_v<Callable, Return (*)(Args...)>) {
      Return (*function)(Args...) = callable;
      TORCH_CHECK(function != nullptr, "a kernel cannot be a null pointer");
      return {&call_function, reinterpret_cast<void (*)()>(function), nullptr, &kSignature, true};
    } else {
      const auto boxed = [](const KernelFunction& kernel, const OperatorHandle&, DispatchKeySet,
                            Stack& stack) {
        call(*static_cast<Callable*>(kernel.closure.get()), stack, Indices());
      };
      return {boxed, nullptr, std::make_shared<Callable>(std::move(callable)), &kSignature};
    }
  }
};

/// A kernel may take the call's keys first, in order to redispatch.
template <class Return, class... Args>
struct Boxing<Return(DispatchKeySet, Args...)> {
  using Plain = Boxing<Return(Args...)>;

  template <class Callable>
  static KernelFunction make(Callable callable) {
    const auto boxed = [](const KernelFunction& kernel, const OperatorHandle&, DispatchKeySet keys,
                          Stack& stack) {
      auto& inner = *static_cast<Callable*>(kernel.closure.get());
      Plain::call([&](Args... args) -> Return { return inner(keys, args...); }, stack,
                  typename Plain::Indices());
    };
    return {boxed, nullptr, std::make_shared<Callable>(std::move(callable)), &Plain::kSignature};
  }
};

template <class Return, class... Args>
auto function_type(Return (*)(Args...)) -> Return (*)(Args...);
template <class Return, class Class, class... Args>
auto function_type(Return (Class::*)(Args...) const) -> Return (*)(Args...);
template <class Return, class Class, class... Args>
auto function_type(Return (Class::*)(Args...)) -> Return (*)(Args...);
template <class Closure>
auto function_type(const Closure&) -> decltype(function_type(&Closure::operator()));

/// Makes a kernel of a function pointer or a lambda.
template <class Callable>
KernelFunction make_kernel(Callable callable) {
  using Function = std::remove_pointer_t<decltype(function_type(callable))>;
  return Boxing<Function>::make(std::move(callable));
}

}  // namespace c10::detail::inline sconce
