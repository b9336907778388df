#pragma once

#include <ATen/core/Library.h>

namespace c10::inline sconce {

/// The older way to register operators: `static auto all = RegisterOperators().op("ns::f", &f);`.
/// Each kernel serves every back end, until this is destroyed.
class RegisterOperators {
 public:
  RegisterOperators() = default;
  template <class Callable>
  RegisterOperators(const std::string& name_or_schema, Callable&& kernel,
                    CallSite site = std::source_location::current()) {
    op(name_or_schema, std::forward<Callable>(kernel), site);
  }

  template <class Callable>
  RegisterOperators& op(const std::string& name_or_schema, Callable&& kernel,
                        CallSite site = std::source_location::current()) & {
    const size_t colons = name_or_schema.find("::");
    TORCH_CHECK(colons != std::string::npos, name_or_schema, " needs a namespace, as in ns::name");
    libraries_
        .emplace_back(torch::Library::FRAGMENT, name_or_schema.substr(0, colons), std::nullopt,
                      site.file(), site.line())
        .def(name_or_schema, std::forward<Callable>(kernel));
    return *this;
  }
  template <class Callable>
  RegisterOperators&& op(const std::string& name_or_schema, Callable&& kernel,
                         CallSite site = std::source_location::current()) && {
    return std::move(op(name_or_schema, std::forward<Callable>(kernel), site));
  }

 private:
  std::vector<torch::Library> libraries_;
};

}  // namespace c10::inline sconce
