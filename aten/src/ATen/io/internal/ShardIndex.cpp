#include <ATen/io/internal/ShardIndex.h>

#include <ATen/io/internal/Json.h>
#include <ATen/io/internal/OtherFormats.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

namespace at::inline sconce::io {
namespace {

// Judged by the name alone: in the Hugging Face cache every shard is a link to another folder.
bool stays_in_folder(const std::string& name) {
  return !name.empty() && name.front() != '/' && name.find('\0') == std::string::npos &&
         ("/" + name + "/").find("/../") == std::string::npos;
}

}  // namespace

ShardIndex read_shard_index(const InputFile& file) {
  refuse_other_formats(file);
  if (file.size() > kMaxJsonBytes) {
    file.refuse("an index may take ", kMaxJsonBytes, " bytes, and it has ", file.size());
  }
  ShardIndex index;
  bool has_map = false;
  visit_json_object(file, 0, file.size(), [&](const JsonPath& path, const JsonValue& value) {
    if (path[0] != "weight_map") return;
    has_map = true;
    if (value.kind != (path.size() == 1 ? JsonValue::Object : JsonValue::String)) {
      file.refuse("its weight_map does not map tensor names to file names");
    }
    if (path.size() == 1) return;
    const std::string shard(value.text);
    if (!stays_in_folder(shard))
      file.refuse("the shard ", excerpt(shard), " is outside its folder");
    index[std::filesystem::path(shard).lexically_normal()].push_back(path[1]);
  });
  if (!has_map) file.refuse("it has no weight_map, so it is not a sharded checkpoint's index");
  return index;
}

std::string encode_shard_index(const ShardIndex& index, int64_t total_bytes) {
  std::vector<std::string> lines;
  for (const auto& [shard, names] : index) {
    for (const std::string& name : names) {
      lines.push_back(fmt::format("    {}: {}", json_string(name), json_string(shard)));
    }
  }
  return fmt::format(
      "{{\n  \"metadata\": {{\"total_size\": {}}},\n  \"weight_map\": {{\n{}\n  }}\n}}\n",
      total_bytes, fmt::join(lines, ",\n"));
}

}  // namespace at::inline sconce::io
