#include <ATen/core/function_schema.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

namespace c10::detail::inline sconce {

class SchemaParser {
 public:
  explicit SchemaParser(std::string_view text) : text_(text) {
    TORCH_CHECK(text.size() <= kMaxSchemaLength, "a schema has at most ", kMaxSchemaLength,
                " characters, not ", text.size());
  }

  OperatorName name() {
    OperatorName name{std::string(word("an operator name")), ""};
    if (accept("::")) name.name += "::" + std::string(word("an operator name"));
    if (accept(".")) name.overload_name = word("an overload name");
    return name;
  }

  FunctionSchema schema() {
    OperatorName op = name();
    expect("(");
    std::vector<Argument> arguments = list(true);
    expect("->");
    std::vector<Argument> returns = accept("(") ? list(false) : std::vector{argument(false)};
    return {std::move(op), std::move(arguments), std::move(returns)};
  }

  void finish() {
    if (!rest().empty()) fail("the end");
  }

 private:
  std::vector<Argument> list(bool of_arguments) {
    std::vector<Argument> items;
    if (accept(")")) return items;
    bool kwarg_only = false;
    do {
      if (of_arguments && !kwarg_only && accept("*")) {
        kwarg_only = true;
        expect(",");
      }
      if (items.size() == kMaxSchemaArguments) fail(str("at most ", items.size(), " items"));
      items.push_back(argument(of_arguments));
      items.back().kwarg_only_ = kwarg_only;
    } while (accept(","));
    expect(")");
    return items;
  }

  Argument argument(bool needs_name) {
    const std::string_view start = rest();
    Argument argument;
    std::string& type = argument.type_ = base_type(0);
    accept_alias(argument);
    if (accept("?")) type += '?';
    int64_t length = 0;
    if (accept("[")) {
      if (!rest().starts_with(']')) length = number<int64_t>();
      if (length < 0 || length > int64_t{kMaxTensorDims}) fail("a list length from 0 to 64");
      expect("]");
      type += "[]";
      accept_alias(argument);
      type += suffixes();
    }
    // A boxed call copies such a container, and nothing follows its tensors' aliases.
    if (argument.alias_ && (type.find('(') != type.npos || std::ranges::count(type, '[') > 1))
      fail("no alias or write in a dictionary, a tuple or a list of lists");
    if (needs_name || (!rest().empty() && is_word(rest()[0]))) argument.name_ = word("a name");
    if (needs_name && accept("=")) argument.default_value_ = default_value(type, length);
    const std::string_view spelled = start.substr(0, start.size() - rest().size());
    argument.text_ = spelled.substr(0, spelled.find_last_not_of(kSpace) + 1);
    return argument;
  }

  void accept_alias(Argument& argument) {
    if (accept("!")) argument.alias_.emplace("!");
    if (accept("(")) argument.alias_.emplace(std::string(until(')')));
  }

  std::string suffixes() {
    std::string text;
    while (rest().starts_with('?') || rest().starts_with('['))
      text += accept("?") ? "?" : (expect("[]"), "[]");
    return text;
  }

  // The types of a tuple's items, or of a dictionary's keys and values, after the bracket.
  std::vector<std::string> item_types(int depth) {
    if (depth == kMaxDepth) fail(str("types that nest at most ", kMaxDepth, " deep"));
    std::vector<std::string> types;
    do {
      types.push_back(base_type(depth + 1));
      types.back() += suffixes();
    } while (accept(","));
    return types;
  }

  std::string base_type(int depth) {
    const bool is_dict = accept("Dict(");
    if (is_dict || accept("(")) {
      const std::vector<std::string> types = item_types(depth);
      if (is_dict && types.size() != 2) fail("one type of key and one of value");
      expect(")");
      return fmt::format("{}({})", is_dict ? "Dict" : "", fmt::join(types, ", "));
    }
    const std::string_view type = word("a type");
    if (type == "SymInt" || type == "DeviceIndex") return "int";
    if (type == "SymBool") return "bool";
    for (const std::string_view known :
         {"Tensor", "int", "float", "bool", "str", "Scalar", "ScalarType", "Layout", "Device",
          "MemoryFormat", "Generator", "Storage"}) {
      if (type == known) return std::string(type);
    }
    position_ -= type.size();
    fail(
        "Tensor, int, float, bool, str, Scalar, ScalarType, Layout, Device, MemoryFormat, "
        "Generator, Storage, Dict or a tuple");
  }

  IValue default_value(std::string_view type, int64_t length) {
    if (accept("None")) return {};
    if (type.ends_with('?')) type.remove_suffix(1);
    if (type == "int[]") return items<int64_t>(length);
    if (type == "float[]") return items<double>(length);
    if (type == "bool[]") return items<bool>(length);
    if (type == "bool") return number<bool>();
    if (type == "float") return number<double>();
    if (type == "str") return quoted();
    if (type == "Device") return Device(quoted());
    if (type == "Scalar") return scalar();
    if (type == "MemoryFormat" && accept("contiguous_format")) return MemoryFormat::Contiguous;
    if (type == "Layout" && accept("strided")) return kStrided;
    if (type == "ScalarType" && rest().find_first_of("0123456789") != 0) return dtype();
    if (type == "int" && accept("Mean")) return int64_t{at::Reduction::Mean};
    if (type.find_first_of("([") != type.npos || type == "Tensor" || type == "Generator" ||
        type == "Storage")
      fail("None as the default");
    return number<int64_t>();
  }

  ScalarType dtype() {
    static constexpr std::pair<std::string_view, ScalarType> kNames[] = {
        {"bool", kBool},
        {"uint8", kByte},
        {"int8", kChar},
        {"int16", kShort},
        {"short", kShort},
        {"int32", kInt},
        {"int", kInt},
        {"int64", kLong},
        {"long", kLong},
        {"float16", kHalf},
        {"half", kHalf},
        {"bfloat16", kBFloat16},
        {"float32", kFloat},
        {"float", kFloat},
        {"float64", kDouble},
        {"double", kDouble},
        {"uint16", kUInt16},
        {"uint32", kUInt32},
        {"uint64", kUInt64},
        {"float8_e4m3fn", kFloat8_e4m3fn},
        {"float8_e4m3fnuz", kFloat8_e4m3fnuz},
        {"float8_e5m2", kFloat8_e5m2}};
    const std::string_view name = word("a dtype");
    for (const auto& [known, value] : kNames) {
      if (name == known) return value;
    }
    position_ -= name.size();
    fail("a dtype");
  }

  std::string quoted() {
    constexpr std::string_view kEscapes = "abfnrtv";
    const char quote = accept("'") ? '\'' : (expect("\""), '"');
    const auto next = [&] {
      if (position_ == text_.size()) fail(str("a closing ", quote));
      return text_[position_++];
    };
    std::string text;
    for (char c = next(); c != quote; c = next()) {
      if (c == '\\') {
        c = next();
        if (const size_t i = kEscapes.find(c); i != kEscapes.npos) c = "\a\b\f\n\r\t\v"[i];
      }
      text += c;
    }
    return text;
  }

  IValue scalar() {
    const std::string_view token = rest().substr(0, rest().find_first_of(",)"));
    if (token.starts_with('T') || token.starts_with('F')) return number<bool>();
    if (token.find_first_of(".eEn") != std::string_view::npos) return number<double>();
    return number<int64_t>();
  }

  template <class T>
  std::vector<T> items(int64_t length) {
    if (!accept("[")) return std::vector<T>(std::max<int64_t>(length, 1), number<T>());
    std::vector<T> values;
    while (!accept("]")) {
      if (!values.empty()) expect(",");
      values.push_back(number<T>());
    }
    return values;
  }

  template <class T>
  T number() {
    if constexpr (std::is_same_v<T, bool>) {
      return accept("True") || accept("1") || (!accept("0") && (expect("False"), false));
    } else {
      const std::string_view text = rest();
      T value{};
      const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
      if (error != std::errc()) fail("a number");
      position_ += end - text.begin();
      return value;
    }
  }

  static bool is_word(char c) { return c == '_' || std::isalnum(static_cast<uint8_t>(c)) != 0; }

  std::string_view word(const char* what) {
    const std::string_view text = rest();
    const std::string_view found(text.begin(), std::find_if_not(text.begin(), text.end(), is_word));
    if (found.empty()) fail(what);
    position_ += found.size();
    return found;
  }

  std::string_view until(char close) {
    const size_t end = text_.find(close, position_);
    if (end == std::string_view::npos) fail(str("a closing ", close));
    const size_t start = std::exchange(position_, end + 1);
    return text_.substr(start, end - start);
  }

  std::string_view rest() {
    position_ = std::min(text_.find_first_not_of(kSpace, position_), text_.size());
    return text_.substr(position_);
  }

  bool accept(std::string_view token) {
    const bool found = rest().starts_with(token);
    if (found) position_ += token.size();
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(str('\'', token, '\''));
  }

  [[noreturn]] void fail(const std::string& wanted) const {
    throw Error(str("expected ", wanted, " at column ", position_ + 1, " of the schema: ", text_));
  }

  static constexpr int kMaxDepth = 8;
  static constexpr std::string_view kSpace = " \t\r\n";
  std::string_view text_;
  size_t position_ = 0;
};

FunctionSchema parse_schema(std::string_view text) {
  SchemaParser parser(text);
  FunctionSchema schema = parser.schema();
  parser.finish();
  return schema;
}

OperatorName parse_operator_name(std::string_view text) {
  SchemaParser parser(text);
  OperatorName name = parser.name();
  parser.finish();
  return name;
}

}  // namespace c10::detail::inline sconce

namespace c10::inline sconce {

namespace {

void print_arguments(std::ostream& out, const std::vector<Argument>& arguments) {
  out << '(';
  for (size_t i = 0; i < arguments.size(); ++i) {
    const bool first_keyword =
        arguments[i].kwarg_only() && (i == 0 || !arguments[i - 1].kwarg_only());
    out << (i > 0 ? ", " : "") << (first_keyword ? "*, " : "") << arguments[i];
  }
  out << ')';
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const OperatorName& name) {
  return out << name.name << (name.overload_name.empty() ? "" : ".") << name.overload_name;
}

std::ostream& operator<<(std::ostream& out, const FunctionSchema& schema) {
  print_arguments(out << schema.operator_name(), schema.arguments());
  out << " -> ";
  if (schema.returns().size() == 1 && !schema.returns()[0].type_name().starts_with('('))
    return out << schema.returns()[0];
  print_arguments(out, schema.returns());
  return out;
}

}  // namespace c10::inline sconce
