#include <ATen/core/Library.h>

#include <ATen/core/internal/Registry.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>

namespace torch::inline sconce {

using c10::detail::Registry;

struct Library::State {
  Kind kind;
  std::string name_space;
  std::optional<c10::DispatchKey> key;
  std::string origin;
  std::vector<std::function<void()>> withdrawals = {};

  ~State() {
    for (; !withdrawals.empty(); withdrawals.pop_back()) withdrawals.back()();
  }

  c10::OperatorName qualify(c10::OperatorName name) const {
    if (name.name.find("::") == std::string::npos) name.name = name_space + "::" + name.name;
    TORCH_CHECK(name.name.starts_with(name_space + "::"), name, " is outside the namespace ",
                name_space, " of the library at ", origin);
    return name;
  }
};

Library::Library(Kind kind, std::string name_space, std::optional<c10::DispatchKey> key,
                 const char* file, uint32_t line)
    : state_(new State{kind, std::move(name_space), key, c10::str(file, ':', line)}) {
  if (kind != DEF) return;
  const std::string& name = state_->name_space;
  Registry::instance().claim_namespace(name, state_->origin);
  state_->withdrawals.emplace_back([name] { Registry::instance().release_namespace(name); });
}

Library::Library(Library&& other) noexcept = default;
Library& Library::operator=(Library&& other) noexcept = default;
Library::~Library() = default;

Library& Library::def(const c10::FunctionSchema& schema) {
  const c10::OperatorName name = state_->qualify(schema.operator_name());
  TORCH_CHECK(state_->kind != IMPL, "define ", name, " in a TORCH_LIBRARY, not in the ",
              "TORCH_LIBRARY_IMPL at ", state_->origin);
  Registry::instance().define({name, schema.arguments(), schema.returns()}, state_->origin);
  state_->withdrawals.emplace_back([name] { Registry::instance().undefine(name); });
  return *this;
}

Library& Library::define_with_kernel(std::string_view name_or_schema, CppFunction function) {
  std::string text(name_or_schema);
  if (text.find('(') == std::string::npos) {
    const c10::detail::Signature* signature = function.kernel_.signature;
    TORCH_CHECK(signature != nullptr, "the boxed kernel of ", text, " needs a whole schema");
    std::vector<std::string> arguments;
    std::vector<std::string> returns;
    signature->describe(arguments, returns);
    for (size_t i = 0; i < arguments.size(); ++i) arguments[i] += fmt::format(" _{}", i);
    text += fmt::format("({}) -> ({})", fmt::join(arguments, ", "), fmt::join(returns, ", "));
  }
  const c10::FunctionSchema schema = c10::detail::parse_schema(text);
  return def(schema).add_kernel(schema.operator_name(), std::move(function));
}

Library& Library::add_kernel(const c10::OperatorName& name, CppFunction function) {
  const c10::OperatorName op = state_->qualify(name);
  const c10::DispatchKey key =
      function.key_.value_or(state_->key.value_or(c10::DispatchKey::CompositeImplicitAutograd));
  TORCH_CHECK(key == state_->key.value_or(key) && key != c10::DispatchKey::Undefined, op,
              " cannot get a ", key, " kernel in the library at ", state_->origin);
  Registry::instance().add_kernel(op, key, std::move(function.kernel_), state_->origin);
  state_->withdrawals.emplace_back([op, key] { Registry::instance().remove_kernel(op, key); });
  return *this;
}

Library& Library::fallback(CppFunction function) {
  const c10::DispatchKey key = state_->key.value_or(c10::DispatchKey::Undefined);
  TORCH_CHECK(state_->kind == IMPL && state_->name_space == "_", "the fallback at ", state_->origin,
              " belongs in a TORCH_LIBRARY_IMPL(_, Key, m)");
  Registry::instance().add_fallback(key, std::move(function.kernel_), state_->origin);
  state_->withdrawals.emplace_back([key] { Registry::instance().remove_fallback(key); });
  return *this;
}

}  // namespace torch::inline sconce
