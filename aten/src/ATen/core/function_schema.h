#pragma once

#include <ATen/core/ivalue.h>

namespace c10::detail::inline sconce {
class SchemaParser;
}

namespace c10::inline sconce {

struct OperatorName {
  std::string name;  ///< With its namespace: "aten::add"
  std::string overload_name;

  bool operator==(const OperatorName&) const = default;
};

/// Which other values may share a tensor's storage: the "(a!)" of a schema.
class AliasInfo {
 public:
  explicit AliasInfo(std::string text) : text_(std::move(text)) {}
  bool isWrite() const { return text_.find('!') != std::string::npos; }
  const std::string& str() const { return text_; }

 private:
  std::string text_;
};

/// An argument or a result.
class Argument {
 public:
  const std::string& name() const { return name_; }
  const std::optional<IValue>& default_value() const { return default_value_; }
  bool kwarg_only() const { return kwarg_only_; }
  const AliasInfo* alias_info() const { return alias_ ? &*alias_ : nullptr; }
  bool is_write() const { return alias_ && alias_->isWrite(); }
  bool is_out() const { return kwarg_only_ && is_write(); }
  bool is_dtype() const { return type_ == "ScalarType" || type_ == "ScalarType?"; }
  /// The type without aliases or list lengths, and with SymInt as int: "Tensor?", "int[]".
  const std::string& type_name() const { return type_; }

  friend std::ostream& operator<<(std::ostream& out, const Argument& argument) {
    return out << argument.text_;
  }

 private:
  friend class detail::SchemaParser;

  std::string text_;
  std::string name_;
  std::string type_;
  std::optional<IValue> default_value_;
  std::optional<AliasInfo> alias_;
  bool kwarg_only_ = false;
};

class FunctionSchema {
 public:
  FunctionSchema(OperatorName name, std::vector<Argument> arguments, std::vector<Argument> returns)
      : name_(std::move(name)), arguments_(std::move(arguments)), returns_(std::move(returns)) {}

  const OperatorName& operator_name() const { return name_; }
  const std::string& name() const { return name_.name; }
  const std::string& overload_name() const { return name_.overload_name; }
  const std::vector<Argument>& arguments() const { return arguments_; }
  const std::vector<Argument>& returns() const { return returns_; }
  bool is_mutable() const {
    return std::any_of(arguments_.begin(), arguments_.end(),
                       [](const Argument& argument) { return argument.is_write(); });
  }

 private:
  OperatorName name_;
  std::vector<Argument> arguments_;
  std::vector<Argument> returns_;
};

TORCH_API std::ostream& operator<<(std::ostream& out, const OperatorName& name);
TORCH_API std::ostream& operator<<(std::ostream& out, const FunctionSchema& schema);
inline std::string toString(const FunctionSchema& schema) { return str(schema); }

}  // namespace c10::inline sconce

namespace c10::detail::inline sconce {

inline constexpr size_t kMaxSchemaLength = 16384;
inline constexpr size_t kMaxSchemaArguments = 64;

/// Parses "ns::name.overload(arguments) -> results". An error gives the column at fault.
TORCH_API FunctionSchema parse_schema(std::string_view text);
/// Parses "ns::name.overload".
TORCH_API OperatorName parse_operator_name(std::string_view text);

}  // namespace c10::detail::inline sconce
