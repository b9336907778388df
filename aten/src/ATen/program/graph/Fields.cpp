#include <ATen/program/graph/Fields.h>

#include <ATen/program/graph/Model.h>

#include <array>
#include <limits>

namespace at::inline sconce::program {
namespace {

// A block within a block lies seven levels deeper.
constexpr int kMaxJsonDepth = 7 * kMaxBlockDepth + 32;

// The parser has no such limit, and each level costs it fifty times its byte.
void check_depth(std::string_view text) {
  int64_t depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (in_string) {
      i += c == '\\' ? 1 : 0;
    } else if (c == '[' || c == '{') {
      if (++depth > kMaxJsonDepth) refuse("its JSON nests more than ", kMaxJsonDepth, " deep");
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
}

[[noreturn]] void refuse_kind(const Json& value, const char* wanted) {
  refuse("it has ", value.is_primitive() ? excerpt(value.dump()) : str("an ", value.type_name()),
         " where ", wanted, " belongs");
}

}  // namespace

Json parse_json(std::string_view text) {
  check_depth(text);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    refuse("its JSON is damaged: ", excerpt(reason.substr(reason.find(' ') + 1)));
  }
}

const Json* optional_field(const Json& object, std::string_view key) {
  if (!object.is_object()) refuse_kind(object, "an object");
  const auto found = object.find(key);
  return found != object.end() && !found->is_null() ? &*found : nullptr;
}

const Json& field(const Json& object, std::string_view key) {
  const Json* const found = optional_field(object, key);
  if (found == nullptr) refuse("the field ", excerpt(key), " is missing");
  return *found;
}

const Json::array_t& items_of(const Json& value) {
  if (!value.is_array()) refuse_kind(value, "a list");
  return value.get_ref<const Json::array_t&>();
}

const std::string& text_of(const Json& value) {
  if (!value.is_string()) refuse_kind(value, "a string");
  return value.get_ref<const std::string&>();
}

int64_t integer_of(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (!value.is_number_integer() ||
      (value.is_number_unsigned() && value.get<uint64_t>() > INT64_MAX)) {
    refuse_kind(value, "a 64-bit integer");
  }
  return value.get<int64_t>();
}

double real_of(const Json& value) {
  using Limits = std::numeric_limits<double>;
  if (value.is_number()) return value.get<double>();
  if (value == "Infinity") return Limits::infinity();
  if (value == "-Infinity") return -Limits::infinity();
  if (value == "NaN") return Limits::quiet_NaN();
  refuse_kind(value, "a number");
}

bool truth_of(const Json& value) {
  if (!value.is_boolean()) refuse_kind(value, "true or false");
  return value.get<bool>();
}

Choice choice_of(const Json& value) {
  if (!value.is_object() || value.size() != 1) refuse_kind(value, "an object with one field");
  return {value.begin().key(), value.front()};
}

const std::string* value_name_of(const Json& argument) {
  const auto [tag, value] = choice_of(argument);
  if (tag == "as_tensor") return &text_of(field(value, "name"));
  if (tag == "as_name") return &text_of(value);
  const bool wraps = tag == "as_sym_int" || tag == "as_sym_bool" || tag == "as_sym_float" ||
                     tag == "as_optional_tensor";
  return wraps ? value_name_of(value) : nullptr;
}

ScalarType dtype_of(const Json& number) {
  using enum ScalarType;
  switch (integer_of(number)) {
    case 1:
      return Byte;
    case 2:
      return Char;
    case 3:
      return Short;
    case 4:
      return Int;
    case 5:
      return Long;
    case 6:
      return Half;
    case 7:
      return Float;
    case 8:
      return Double;
    case 12:
      return Bool;
    case 13:
      return BFloat16;
    case 28:
      return UInt16;
    case 29:
      return Float8_e4m3fn;
    case 30:
      return Float8_e5m2;
    case 31:
      return Float8_e4m3fnuz;
    case 34:
      return UInt32;
    case 35:
      return UInt64;
    default:
      return Undefined;
  }
}

std::string dtype_name_of(const Json& number) {
  const int64_t code = integer_of(number);
  return code >= 9 && code <= 11 ? "complex numbers"
                                 : str("the dtype that PyTorch exports as ", code);
}

MemoryFormat memory_format_of(const Json& number) {
  constexpr std::array kFormats{MemoryFormat::Contiguous, MemoryFormat::ChannelsLast,
                                MemoryFormat::ChannelsLast3d, MemoryFormat::Preserve};
  const int64_t code = integer_of(number);
  if (code < 1 || code > 4) refuse("there is no memory format ", code);
  return kFormats.at(code - 1);
}

void check_strided(const Json& layout) {
  if (integer_of(layout) != 7)
    refuse("it has a sparse or opaque tensor; make that dense before the export");
}

std::optional<int64_t> example_of(const Json& extent) {
  const auto [tag, value] = choice_of(extent);
  if (tag == "as_int") return integer_of(value);
  const Json* const hint = tag == "as_expr" ? optional_field(value, "hint") : nullptr;
  return hint != nullptr ? example_of(*hint) : std::nullopt;
}

}  // namespace at::inline sconce::program
