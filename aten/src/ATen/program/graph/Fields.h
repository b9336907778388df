#pragma once

// The small pieces of PyTorch's export schema. All of these throw Malformed.

#include <ATen/program/graph/Refuse.h>
#include <c10/core/MemoryFormat.h>
#include <c10/core/ScalarType.h>

#include <nlohmann/json.hpp>

namespace at::inline sconce::program {

using Json = nlohmann::json;

Json parse_json(std::string_view text);

const Json& field(const Json& object, std::string_view key);
/// Null if it is absent or null.
const Json* optional_field(const Json& object, std::string_view key);

const Json::array_t& items_of(const Json& value);
const std::string& text_of(const Json& value);
int64_t integer_of(const Json& value);
double real_of(const Json& value);
bool truth_of(const Json& value);

/// A union is an object with one key.
struct Choice {
  const std::string& tag;
  const Json& value;
};
Choice choice_of(const Json& value);

/// The name of the value that an argument is, or null if it is anything else.
const std::string* value_name_of(const Json& argument);

/// Undefined for one that Sconce lacks, which dtype_name_of() names.
ScalarType dtype_of(const Json& number);
std::string dtype_name_of(const Json& number);
MemoryFormat memory_format_of(const Json& number);
void check_strided(const Json& layout);

/// The value that a size or stride had in the export's example, if it had one.
std::optional<int64_t> example_of(const Json& extent);

}  // namespace at::inline sconce::program
