#include <ATen/native/common/Builtins.h>

#include <ATen/core/internal/Registry.h>

namespace at::inline sconce::native {

bool register_builtins(ArrayRef<BuiltinOp> ops) {
  constexpr DispatchKeySet kBackends{DispatchKey::CPU, DispatchKey::CUDA, DispatchKey::Meta};
  constexpr DispatchKeySet kEveryBackend(DispatchKey::CompositeImplicitAutograd);
  auto& registry = c10::detail::Registry::instance();
  registry.claim_namespace("aten", "ops.schema");
  BuiltinHandle* handle = builtin_handles;
  for (const BuiltinOp& op : ops) {
    FunctionSchema schema = c10::detail::parse_schema(op.schema);
    const bool unread = (op.traits & kOverwrites) != 0 || schema.arguments().back().is_out();
    c10::detail::OperatorEntry& entry = registry.define(std::move(schema), "ops.schema");
    c10::detail::ArgumentRoles& roles = entry.roles;
    roles.foreign = false;
    roles.indexes = (op.traits & kIndexes) != 0;
    roles.unread = unread ? roles.written : 0;
    if ((op.traits & kFactory) != 0) roles.unread = 1;
    if ((op.traits & kImitates) != 0) roles.unread = 2;
    if ((op.traits & kReshapes) != 0) roles = {.unread = 1};
    entry.elementwise = (op.traits & kElementwise) != 0;
    registry.add_builtin_kernel(entry, (op.traits & kComposite) != 0 ? kEveryBackend : kBackends,
                                {op.boxed, op.kernel, nullptr, op.signature, true});
    *handle++ = {&entry, registry.intern(entry, *op.signature)};
  }
  return true;
}

}  // namespace at::inline sconce::native
