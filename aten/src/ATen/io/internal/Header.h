#pragma once

#include <ATen/io/internal/File.h>
#include <c10/core/ScalarType.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace at::inline sconce::io {

struct TensorEntry {
  std::string name;
  c10::ScalarType dtype{};
  std::vector<int64_t> sizes;
  int64_t begin = 0;  // Byte offsets from the start of the data.
  int64_t end = 0;
};

struct Header {
  std::vector<TensorEntry> entries;  // In file order, covering the data with no gap.
  std::map<std::string, std::string> metadata;

  int64_t data_bytes() const { return entries.empty() ? 0 : entries.back().end; }
};

/// Reads and checks a safetensors header. The data is then the file's last data_bytes().
Header read_header(const InputFile& file);

/// Everything that precedes the data in a file: the length, the JSON and its padding.
std::string encode_header(const Header& header);

}  // namespace at::inline sconce::io
