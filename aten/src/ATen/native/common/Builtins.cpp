#include <ATen/native/common/Builtins.h>

#include <ATen/core/internal/Registry.h>
#include <ATen/native/common/DataMovers.h>

namespace at::inline sconce::native {
namespace {

c10::detail::ArgumentRoles roles_of(const FunctionSchema& schema, unsigned traits) {
  if ((traits & kReshapes) != 0) return {.unread = 1};
  c10::detail::ArgumentRoles roles{.indexes = (traits & kIndexes) != 0};
  for (size_t i = 0; i < schema.arguments().size(); ++i) {
    roles.written |= uint64_t{schema.arguments()[i].is_write()} << i;
    roles.unread |= uint64_t{schema.arguments()[i].is_out()} << i;
  }
  if ((traits & (kOverwrites | kFactory)) != 0) roles.unread |= 1;
  if ((traits & kImitates) != 0) roles.unread |= 2;
  return roles;
}

}  // namespace

bool register_builtins(ArrayRef<BuiltinOp> ops, BuiltinHandle* handles) {
  constexpr DispatchKeySet kBackends{DispatchKey::CPU, DispatchKey::CUDA, DispatchKey::Meta};
  constexpr DispatchKeySet kEveryBackend(DispatchKey::CompositeImplicitAutograd);
  auto& registry = c10::detail::Registry::instance();
  static bool claimed = false;  // the generator's test adds a second table
  if (!std::exchange(claimed, true)) registry.claim_namespace("aten", "ops.schema");
  for (const BuiltinOp& op : ops) {
    FunctionSchema schema = c10::detail::parse_schema(op.schema);
    const c10::detail::ArgumentRoles roles = roles_of(schema, op.traits);
    c10::detail::OperatorEntry& entry = registry.define(std::move(schema), "ops.schema");
    entry.roles = roles;
    entry.elementwise = (op.traits & kElementwise) != 0;
    entry.refuses_storage_only_dtypes =
        (op.traits & kReshapes) == 0 && !takes_stored_dtypes(*entry.schema);
    registry.add_builtin_kernel(entry, (op.traits & kComposite) != 0 ? kEveryBackend : kBackends,
                                {op.boxed, op.kernel, nullptr, op.signature, true});
    *handles++ = {&entry, registry.intern(entry, *op.signature)};
  }
  return true;
}

}  // namespace at::inline sconce::native
