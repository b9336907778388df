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

/// A macro, so that the compiler lays the table out as data and makes no code to fill it.
#define SCONCE_BUILTIN(schema, Function, kernel, traits)                                       \
  {schema, &c10::detail::Boxing<Function>::call_function,                                      \
   &c10::detail::Boxing<Function>::kSignature,                                                 \
   reinterpret_cast<void (*)()>(static_cast<::std::add_pointer_t<Function>>(&native::kernel)), \
   traits}

struct BuiltinHandle {
  const c10::detail::OperatorEntry* op;
  const void* signature;
};

/// Fills in a handle for each op.
bool register_builtins(ArrayRef<BuiltinOp> ops, BuiltinHandle* handles);

}  // namespace at::inline sconce::native
