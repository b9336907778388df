#pragma once

// What the generated code needs in order to register and call the built-in operators.
#include <ATen/core/dispatch/TypedCall.h>

namespace at::inline sconce::native {

enum BuiltinTrait : uint8_t {
  kComposite = 1,
  kOverwrites = 2,
  kElementwise = 4,
  kFactory = 8,
  kImitates = 16,
  kIndexes = 32,
  kReshapes = 64,
};

struct BuiltinOp {
  const char* schema;
  c10::detail::KernelFunction::Boxed boxed;
  const c10::detail::Signature* signature;
  void (*kernel)();
  unsigned traits;
};

template <class Function>
C10_ALWAYS_INLINE BuiltinOp builtin(const char* schema, Function* kernel, unsigned traits) {
  using Boxing = c10::detail::Boxing<Function>;
  return {schema, &Boxing::call_function, &Boxing::kSignature, reinterpret_cast<void (*)()>(kernel),
          traits};
}

struct BuiltinHandle {
  const c10::detail::OperatorEntry* op;
  const void* signature;
};

/// In the order of the schema file.
extern BuiltinHandle builtin_handles[];

bool register_builtins(ArrayRef<BuiltinOp> ops);

template <class Function, class... Args>
C10_ALWAYS_INLINE decltype(auto) call_builtin(size_t index, CallSite site, Args&... args) {
  const BuiltinHandle& handle = builtin_handles[index];
  return c10::detail::TypedCall<Function>::call(*handle.op, handle.signature, site, args...);
}

}  // namespace at::inline sconce::native
