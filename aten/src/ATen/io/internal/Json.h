#pragma once

#include <ATen/io/internal/File.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace at::inline sconce::io {

/// The safetensors format's limit on a header. An index is held to it too.
constexpr int64_t kMaxJsonBytes = 100'000'000;

struct JsonValue {
  enum Kind { Object, Array, String, Unsigned, Null, Other };
  Kind kind = Other;
  std::string_view text = {};
  uint64_t number = 0;
};

/// The keys that lead from the root to a value. An array's elements have an empty key.
using JsonPath = std::vector<std::string>;
using JsonVisitor = std::function<void(const JsonPath&, const JsonValue&)>;

/// Visits each value below the root of a JSON object, containers before their contents. It reads as
/// it goes and builds no tree, so bad input costs no more than its first bad byte.
void visit_json_object(const InputFile& file, int64_t offset, int64_t size,
                       const JsonVisitor& visit);

/// `text` as a JSON string. Throws unless it is UTF-8.
std::string json_string(const std::string& text);

}  // namespace at::inline sconce::io
