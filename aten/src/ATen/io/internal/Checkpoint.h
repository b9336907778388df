#pragma once

// Which files a path stands for, and which tensors to take from each.

#include <ATen/io/internal/Header.h>

#include <deque>
#include <string>
#include <vector>

namespace at::inline sconce::io {

struct Shard {
  explicit Shard(const std::string& path) : file(path), header(read_header(file)) {}

  InputFile file;
  Header header;
  /// The header's entries, less those that the index takes from another shard.
  std::vector<const TensorEntry*> wanted;
};

/// Checks every header, so that a bad last shard is found before the first is read.
std::deque<Shard> open_checkpoint(const std::string& path);

}  // namespace at::inline sconce::io
