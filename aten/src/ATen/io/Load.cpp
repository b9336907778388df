#include <ATen/ATen.h>
#include <ATen/io/Safetensors.h>
#include <ATen/io/internal/Checkpoint.h>
#include <ATen/io/internal/Loader.h>

namespace at::inline sconce::io {
namespace {

/// Booleans arrive as bytes, since a file may hold values that no bool can.
Tensor allocate(const Shard& shard, const TensorEntry& entry, Device device) {
  const ScalarType dtype = entry.dtype == kBool ? kByte : entry.dtype;
  try {
    return at::empty(entry.sizes, TensorOptions().dtype(dtype).device(device));
  } catch (c10::Error& error) {
    TORCH_RETHROW(error, "while loading ", excerpt(entry.name), " from ", shard.file.path());
  }
}

}  // namespace

TensorMap load_safetensors(const std::string& path, Device device, const LoadOptions& options) {
  const std::deque<Shard> shards = open_checkpoint(path);
  int64_t total = 0;
  for (const Shard& shard : shards) {
    for (const TensorEntry* entry : shard.wanted) total += entry->end - entry->begin;
  }
  Loader loader(device, options, total, [&] {
    return std::ranges::any_of(shards, &InputFile::must_wait_for_disk, &Shard::file);
  });

  TensorMap tensors;
  for (const Shard& shard : shards) {
    const int64_t data_offset = shard.file.size() - shard.header.data_bytes();
    std::vector<Piece> pieces;
    for (const TensorEntry* entry : shard.wanted) {
      const Tensor& tensor = tensors[entry->name] = allocate(shard, *entry, device);
      if (entry->begin == entry->end || device.is_meta()) continue;
      pieces.push_back({data_offset + entry->begin, entry->end - entry->begin,
                        static_cast<std::byte*>(tensor.unsafeGetTensorImpl()->raw_data())});
    }
    loader.read(shard.file, pieces);
    for (const TensorEntry* entry : shard.wanted) {
      if (entry->dtype == kBool) tensors[entry->name] = tensors[entry->name].to(kBool);
    }
  }
  return tensors;
}

Metadata load_safetensors_metadata(const std::string& path) {
  Metadata metadata;
  for (Shard& shard : open_checkpoint(path)) metadata.merge(shard.header.metadata);
  return metadata;
}

}  // namespace at::inline sconce::io
