#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace at::inline sconce::io {

using TensorMap = std::map<std::string, Tensor>;
using Metadata = std::map<std::string, std::string>;

/// How bytes reach a GPU. Where cuFile is absent or refuses the file, pinned buffers take over.
enum class Route {
  /// CuFile, except for checkpoints that are small or in the page cache.
  Automatic,
  /// Blocking cuFile reads, once the current stream is idle.
  CuFile,
  /// cuFile reads queued on the current stream, behind the work that is already there.
  CuFileStreamOrdered,
  /// Two pinned buffers for each thread, one filled while the other is copied.
  PinnedBuffers,
};

struct LoadOptions {
  /// Called on the loading thread with the tensor bytes read so far and in all. Throwing from it
  /// cancels the load.
  std::function<void(int64_t done, int64_t total)> progress = nullptr;
  Route route = Route::Automatic;
};

/// Loads a .safetensors file, a sharded checkpoint's .json index, or a folder that holds one
/// checkpoint, or one named model.safetensors among others.
TORCH_API TensorMap load_safetensors(const std::string& path, Device device = kCPU,
                                     const LoadOptions& options = {});

/// The __metadata__ of the same kinds of path; for a sharded checkpoint, that of all its shards.
TORCH_API Metadata load_safetensors_metadata(const std::string& path);

/// Why this thread's latest load to a GPU did not go through cuFile. Empty if it did.
TORCH_API std::string cufile_fallback_reason();

/// Replaces `path` in one step: after any failure, or a kill, the old file is still there.
TORCH_API void save_safetensors(const std::string& path, const TensorMap& tensors,
                                const Metadata& metadata = {});

/// Writes NAME.safetensors.index.json and, beside it, shards of at most `max_shard_bytes` of data
/// (a larger tensor gets a shard of its own). The whole checkpoint is replaced in one step.
TORCH_API void save_sharded_safetensors(const std::string& index_path, const TensorMap& tensors,
                                        int64_t max_shard_bytes, const Metadata& metadata = {});

}  // namespace at::inline sconce::io
