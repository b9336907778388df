#include <ATen/core/internal/Registry.h>

#include <ATen/core/dispatch/Dispatcher.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace c10::detail::inline sconce {
namespace {

std::string full_name(const OperatorName& name) { return name.name + '.' + name.overload_name; }

bool is_backend(DispatchKey key) { return key <= DispatchKey::Meta; }

bool is_override(const OperatorName& name, DispatchKey key) {
  return name.name.starts_with("aten::") &&
         (key <= DispatchKey::CUDA || key > DispatchKey::Undefined);
}

void refuse_storage_only(ArrayRef<Argument> arguments, ArrayRef<IValue> given) {
  const auto check = [](ScalarType dtype) {
    if (is_storage_only(dtype)) refuse_dtype(dtype);
  };
  for (size_t i = 0; i < arguments.size(); ++i) {
    for_each_tensor(given[i], [&](const at::Tensor& tensor) { check(tensor.scalar_type()); });
    if (arguments[i].is_dtype() && given[i].isInt()) check(given[i].toScalarType());
  }
}

void report_missing(const KernelFunction& /*kernel*/, const OperatorHandle& op, DispatchKeySet keys,
                    Stack& stack) {
  const std::vector<Argument>& arguments = op.schema().arguments();
  const ArrayRef<IValue> given = torch::jit::last(stack, arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    for_each_tensor(given[i], [&](const at::Tensor& tensor) {
      TORCH_CHECK(tensor.defined(), "argument '", arguments[i].name(), "' is an undefined tensor");
    });
  }
  TORCH_CHECK(!keys.has(DispatchKey::Undefined), "a list holds an undefined tensor");
  const DispatchKeySet handled = op.unsafe_entry().handled_keys;
  if ((keys & handled).has(DispatchKey::StorageOnlyDtype)) refuse_storage_only(arguments, given);
  TORCH_CHECK_NOT_IMPLEMENTED(false, op.operator_name(), " has no kernel for ",
                              (keys & handled).highestPriorityTypeId(), "; it has kernels for ",
                              Registry::instance().registered_keys(op.unsafe_entry()));
}

bool same_types(const std::vector<Argument>& declared, const std::vector<std::string>& found) {
  return std::ranges::equal(declared, found, {}, &Argument::type_name);
}

}  // namespace

Registry::Registry() : missing_{nullptr, {.boxed = &report_missing}, ""} {}

Registry& Registry::instance() {
  // Never destroyed: static destructors call ops and unregister kernels.
  static Registry& registry = *new Registry;
  return registry;
}

void Registry::claim_namespace(const std::string& name, const std::string& origin) {
  const std::scoped_lock lock(mutex_);
  const auto [owner, is_new] = namespaces_.try_emplace(name, origin);
  TORCH_CHECK(is_new, "the namespace ", name, " was already defined at ", owner->second,
              "; use TORCH_LIBRARY_FRAGMENT at ", origin);
}

void Registry::release_namespace(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  namespaces_.erase(name);
}

Registry::Operator& Registry::entry(const OperatorName& name) {
  const auto [position, is_new] = operators_.try_emplace(full_name(name));
  Operator& op = position->second;
  if (is_new) {
    op.name = name;
    op.plain_name = name.name.starts_with("aten::") ? name.name.substr(6) : name.name;
    op.display_name = op.plain_name.c_str();
    update_table(op);
  }
  return op;
}

OperatorEntry& Registry::define(FunctionSchema schema, const std::string& origin) {
  const std::scoped_lock lock(mutex_);
  Operator& op = entry(schema.operator_name());
  TORCH_CHECK(!op.defined, op.name, " is defined twice: at ", op.origin, " and at ", origin,
              "; it has kernels for ", keys_of(op));
  for (const auto& [key, registered] : op.kernels) {
    if (registered->kernel.signature == nullptr) continue;
    check_signature(op, schema, *registered->kernel.signature,
                    str("the ", key, " kernel at ", registered->origin));
  }
  op.roles = {.foreign = true};
  for (size_t i = 0; i < schema.arguments().size(); ++i) {
    op.roles.written |= uint64_t{schema.arguments()[i].is_write()} << i;
  }
  op.schema = std::move(schema);
  op.origin = origin;
  op.defined = true;
  return op;
}

void Registry::undefine(const OperatorName& name) {
  const std::scoped_lock lock(mutex_);
  entry(name).defined = false;  // the schema stays, for handles that are still around
}

const RegisteredKernel* Registry::keep(KernelFunction kernel, const std::string& origin) {
  const void* signature = kernel.direct ? intern(*kernel.signature) : nullptr;
  return &kernels_.emplace_back(RegisteredKernel{signature, std::move(kernel), origin});
}

void Registry::add_kernel(const OperatorName& name, DispatchKey key, KernelFunction kernel,
                          const std::string& origin) {
  const std::scoped_lock lock(mutex_);
  Operator& op = entry(name);
  TORCH_CHECK(!op.kernels.contains(key), name, " gets a second ", key, " kernel at ", origin,
              "; the first is at ", op.kernels[key]->origin, ", and it has kernels for ",
              keys_of(op));
  if (op.defined && op.schema && kernel.signature != nullptr) {
    check_signature(op, *op.schema, *kernel.signature, str("the ", key, " kernel at ", origin));
  }
  op.kernels[key] = keep(std::move(kernel), origin);
  if (is_override(name, key)) ++overrides_;
  update_table(op);
}

void Registry::remove_kernel(const OperatorName& name, DispatchKey key) {
  const std::scoped_lock lock(mutex_);
  Operator& op = entry(name);
  if (op.kernels.erase(key) != 0 && is_override(name, key)) --overrides_;
  update_table(op);
}

void Registry::add_builtin_kernel(const OperatorEntry& op, DispatchKeySet keys,
                                  KernelFunction kernel) {
  const std::scoped_lock lock(mutex_);
  Operator& target = entry(op.name);
  const RegisteredKernel* kept = keep(std::move(kernel), target.origin);
  for (; !keys.empty(); keys = keys.remove(keys.highestPriorityTypeId())) {
    target.builtin_kernels[keys.highestPriorityTypeId()] = kept;
  }
  update_table(target);
}

void Registry::add_fallback(DispatchKey key, KernelFunction kernel, const std::string& origin) {
  const std::scoped_lock lock(mutex_);
  TORCH_CHECK(key < DispatchKey::Undefined, "the key ", key, " cannot have a fallback");
  TORCH_CHECK(kernel.signature == nullptr, "the fallback at ", origin, " must be a boxed function");
  TORCH_CHECK(!fallbacks_.contains(key), key, " gets a second fallback at ", origin,
              "; the first is at ", fallbacks_[key]->origin);
  fallbacks_[key] = keep(std::move(kernel), origin);
  for (auto& [name, op] : operators_) update_table(op);
}

void Registry::remove_fallback(DispatchKey key) {
  const std::scoped_lock lock(mutex_);
  fallbacks_.erase(key);
  for (auto& [name, op] : operators_) update_table(op);
}

// In order: the key's own kernel, a composite one (for back ends), the key's fallback.
const RegisteredKernel* Registry::choose(const Operator& op, DispatchKey key) const {
  for (const DispatchKey candidate :
       {key, DispatchKey::CompositeExplicitAutograd, DispatchKey::CompositeImplicitAutograd}) {
    for (const KernelsByKey* kernels : {&op.kernels, &op.builtin_kernels}) {
      if (const auto found = kernels->find(candidate); found != kernels->end())
        return found->second;
    }
    if (!is_backend(key)) break;
  }
  const auto fallback = fallbacks_.find(key);
  return fallback != fallbacks_.end() ? fallback->second : nullptr;
}

void Registry::update_table(Operator& op) const {
  DispatchKeySet handled;
  for (size_t index = 0; index < kNumRuntimeKeys; ++index) {
    const auto key = static_cast<DispatchKey>(index);
    const RegisteredKernel* chosen = choose(op, key);
    const bool runs = chosen != nullptr && chosen->kernel.boxed != nullptr;
    op.table[index].store(runs ? chosen : &missing_, std::memory_order_release);
    // A user's kernel may take an undefined tensor to mean none.
    const bool refuses = (key == DispatchKey::Undefined && !op.builtin_kernels.empty()) ||
                         (key == DispatchKey::StorageOnlyDtype && op.refuses_storage_only_dtypes);
    if (runs || refuses || is_backend(key)) handled = handled.add(key);
  }
  op.handled_keys = handled;
}

void Registry::check_signature(const Operator& op, const FunctionSchema& schema,
                               const Signature& signature, const std::string& what) {
  std::vector<std::string> arguments;
  std::vector<std::string> returns;
  signature.describe(arguments, returns);
  TORCH_CHECK(same_types(schema.arguments(), arguments) && same_types(schema.returns(), returns),
              fmt::format("{} is ({}) -> ({}), which does not match ", what,
                          fmt::join(arguments, ", "), fmt::join(returns, ", ")),
              schema, "; it has kernels for ", keys_of(op));
}

// By name, because each shared library has its own type_info objects.
const void* Registry::intern(const Signature& signature) {
  const std::string_view name = signature.type->name();
  const auto found = signatures_.find(name);
  return found != signatures_.end() ? &*found : &*signatures_.emplace(name).first;
}

const void* Registry::intern(const OperatorEntry& op, const Signature& signature) {
  const std::scoped_lock lock(mutex_);
  check_signature(entry(op.name), OperatorHandle(op).schema(), signature, "the typed handle");
  return intern(signature);
}

const OperatorEntry* Registry::find(const OperatorName& name) {
  const std::scoped_lock lock(mutex_);
  const auto found = operators_.find(full_name(name));
  return found != operators_.end() && found->second.defined ? &found->second : nullptr;
}

std::vector<OperatorName> Registry::names() {
  const std::scoped_lock lock(mutex_);
  std::vector<OperatorName> names;
  for (const auto& [name, op] : operators_) {
    if (op.defined) names.push_back(op.name);
  }
  return names;
}

DispatchKeySet Registry::keys_of(const Operator& op) {
  DispatchKeySet keys;
  for (const KernelsByKey* kernels : {&op.kernels, &op.builtin_kernels}) {
    for (const auto& [key, kernel] : *kernels) keys = keys.add(key);
  }
  return keys;
}

DispatchKeySet Registry::registered_keys(const OperatorEntry& op) {
  const std::scoped_lock lock(mutex_);
  return keys_of(entry(op.name));
}

}  // namespace c10::detail::inline sconce
