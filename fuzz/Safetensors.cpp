// Each input is tried as a whole file, as a header's JSON followed by a zero and the data (so that
// mutations need not keep the length right), and as a sharded checkpoint's index.

#include <ATen/io/internal/Header.h>
#include <ATen/io/internal/ShardIndex.h>

#include <algorithm>
#include <optional>

#include "MemoryFile.h"

namespace {

template <class Result>
std::optional<Result> try_read(Result (*read)(const at::io::InputFile&), std::string_view bytes) {
  const std::string path = memory_file(bytes);
  try {
    return read(at::io::InputFile(path));
  } catch (const c10::Error&) {
    return std::nullopt;
  }
}

void check_file(std::string_view file) {
  const auto header = try_read(at::io::read_header, file);
  if (!header) return;
  int64_t offset = 0;
  for (const at::io::TensorEntry& entry : header->entries) {
    auto bytes = static_cast<int64_t>(c10::elementSize(entry.dtype));
    for (const int64_t size : entry.sizes) bytes *= size;
    TORCH_CHECK(entry.begin == offset && entry.end == offset + bytes);
    offset = entry.end;
  }
  TORCH_CHECK(offset + 8 <= std::ssize(file));
  const auto again =
      try_read(at::io::read_header, at::io::encode_header(*header) + std::string(offset, '\0'));
  TORCH_CHECK(again && again->entries.size() == header->entries.size() &&
              again->metadata == header->metadata);
}

void check_index(std::string_view file) {
  const auto index = try_read(at::io::read_shard_index, file);
  if (!index) return;
  TORCH_CHECK(try_read(at::io::read_shard_index, at::io::encode_shard_index(*index, 0)) == index);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  check_file(input);
  check_index(input);

  const uint64_t json_bytes = std::min(input.find('\0'), size);
  std::string file(reinterpret_cast<const char*>(&json_bytes), sizeof(json_bytes));
  check_file(file.append(input).erase(sizeof(json_bytes) + json_bytes, 1));
  return 0;
}
