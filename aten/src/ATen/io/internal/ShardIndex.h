#pragma once

#include <ATen/io/internal/File.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace at::inline sconce::io {

/// The names of each shard's tensors, by the shard's path from the index's folder.
using ShardIndex = std::map<std::string, std::vector<std::string>>;

/// Refuses an index whose shards lie outside its folder.
ShardIndex read_shard_index(const InputFile& file);

std::string encode_shard_index(const ShardIndex& index, int64_t total_bytes);

}  // namespace at::inline sconce::io
