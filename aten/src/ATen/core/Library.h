#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace c10::inline sconce {

/// The base of a boxed kernel that carries state.
struct OperatorKernel {
  virtual ~OperatorKernel() = default;
};

}  // namespace c10::inline sconce

namespace torch::inline sconce {

/// A kernel on its way to a Library.
class CppFunction {
  using Kernel = c10::detail::KernelFunction;

 public:
  template <class Callable>
    requires(!std::is_same_v<Callable, CppFunction>)
  explicit CppFunction(Callable callable)
      : kernel_(c10::detail::make_kernel(std::move(callable))) {}

  /// `kFunction` takes (const OperatorHandle&, Stack*), or the call's keys between those two.
  template <auto kFunction>
  static CppFunction makeFromBoxedFunction() {
    return CppFunction(Kernel{[](const Kernel&, const c10::OperatorHandle& op,
                                 [[maybe_unused]] c10::DispatchKeySet keys, c10::Stack& stack) {
      if constexpr (std::is_invocable_v<decltype(kFunction), decltype(op), c10::Stack*>) {
        kFunction(op, &stack);
      } else {
        kFunction(op, keys, &stack);
      }
    }});
  }
  /// `functor` takes (const OperatorHandle&, DispatchKeySet, Stack*).
  template <class Functor>
  static CppFunction makeFromBoxedFunctor(std::unique_ptr<Functor> functor) {
    const auto boxed = [](const Kernel& kernel, const c10::OperatorHandle& op,
                          c10::DispatchKeySet keys, c10::Stack& stack) {
      (*static_cast<Functor*>(kernel.closure.get()))(op, keys, &stack);
    };
    return CppFunction(Kernel{boxed, nullptr, std::move(functor)});
  }
  static CppFunction makeFallthrough() { return CppFunction(Kernel()); }

 private:
  friend class Library;
  template <class Callable>
  friend CppFunction dispatch(c10::DispatchKey key, Callable&& callable);

  explicit CppFunction(Kernel kernel) : kernel_(std::move(kernel)) {}

  Kernel kernel_;
  std::optional<c10::DispatchKey> key_;
};

template <class Callable>
CppFunction dispatch(c10::DispatchKey key, Callable&& callable) {
  CppFunction function(std::forward<Callable>(callable));
  function.key_ = key;
  return function;
}

template <class Callable>
CppFunction dispatch(c10::DeviceType type, Callable&& callable) {
  return dispatch(c10::detail::backend_key(type), std::forward<Callable>(callable));
}

inline c10::FunctionSchema schema(const char* text) { return c10::detail::parse_schema(text); }

/// Registers schemas and kernels, and withdraws them when it is destroyed.
class TORCH_API Library {
 public:
  enum Kind : uint8_t { DEF, IMPL, FRAGMENT };

  Library(Kind kind, std::string name_space, std::optional<c10::DispatchKey> key, const char* file,
          uint32_t line);
  Library(Library&& other) noexcept;
  Library& operator=(Library&& other) noexcept;
  ~Library();

  Library& def(const c10::FunctionSchema& schema);
  Library& def(std::string_view schema) { return def(c10::detail::parse_schema(schema)); }
  /// Also registers a composite kernel. Given just a name, infers the schema from the kernel.
  template <class Callable>
  Library& def(std::string_view name_or_schema, Callable&& callable) {
    return define_with_kernel(name_or_schema, CppFunction(std::forward<Callable>(callable)));
  }

  template <class Callable>
  Library& impl(std::string_view name, Callable&& callable) {
    return add_kernel(c10::detail::parse_operator_name(name),
                      CppFunction(std::forward<Callable>(callable)));
  }
  template <class KeyOrDeviceType, class Callable>
  Library& impl(std::string_view name, KeyOrDeviceType key, Callable&& callable) {
    return impl(name, dispatch(key, std::forward<Callable>(callable)));
  }

  /// Serves every operator that has no kernel for this library's key. The namespace must be `_`.
  Library& fallback(CppFunction function);

 private:
  Library& define_with_kernel(std::string_view name_or_schema, CppFunction function);
  Library& add_kernel(const c10::OperatorName& name, CppFunction function);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace torch::inline sconce

namespace torch::detail::inline sconce {

/// Has the load_library that is under way on this thread throw it. False if there is none.
TORCH_API bool tell_loader_of(const char* failed_registration);

class TORCH_API StaticLibrary {
 public:
  StaticLibrary(Library (*make)(), void (*fill)(Library&));

 private:
  std::optional<Library> library_;
};

}  // namespace torch::detail::inline sconce

#define MAKE_TORCH_LIBRARY(ns) \
  ::torch::Library(::torch::Library::DEF, #ns, std::nullopt, __FILE__, __LINE__)
#define MAKE_TORCH_LIBRARY_IMPL(ns, key) \
  ::torch::Library(::torch::Library::IMPL, #ns, ::c10::DispatchKey::key, __FILE__, __LINE__)

// NOLINTBEGIN(bugprone-macro-parentheses): `m` is a parameter's name
#define SCONCE_STATIC_LIBRARY(library, m, fill)                               \
  static void fill(::torch::Library&);                                        \
  static const ::torch::detail::StaticLibrary C10_CONCATENATE(fill, _static)( \
      [] { return library; }, &fill);                                         \
  void fill([[maybe_unused]] ::torch::Library& m)
// NOLINTEND(bugprone-macro-parentheses)

#define TORCH_LIBRARY(ns, m) \
  SCONCE_STATIC_LIBRARY(MAKE_TORCH_LIBRARY(ns), m, C10_ANONYMOUS_VARIABLE(sconce_library_))
#define TORCH_LIBRARY_IMPL(ns, key, m)                       \
  SCONCE_STATIC_LIBRARY(MAKE_TORCH_LIBRARY_IMPL(ns, key), m, \
                        C10_ANONYMOUS_VARIABLE(sconce_library_))
#define TORCH_LIBRARY_FRAGMENT(ns, m)                                                         \
  SCONCE_STATIC_LIBRARY(                                                                      \
      ::torch::Library(::torch::Library::FRAGMENT, #ns, std::nullopt, __FILE__, __LINE__), m, \
      C10_ANONYMOUS_VARIABLE(sconce_library_))

#define TORCH_FN(...) (__VA_ARGS__)
#define TORCH_SELECTIVE_NAME(name) name
#define TORCH_SELECTIVE_SCHEMA(schema) schema
