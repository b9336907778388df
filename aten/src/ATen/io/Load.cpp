#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/io/Safetensors.h>
#include <ATen/io/internal/Checkpoint.h>
#include <ATen/io/internal/Transfer.h>

namespace at::inline sconce::io {
namespace {

// Starting cuFile takes 0.2 to 0.6 s, in which pinned buffers move this much from a fast disk.
constexpr int64_t kLeastBytesForCuFile = int64_t{1} << 30;
constexpr int64_t kBytesPerProgressCall = 64 << 20;

thread_local std::string fallback_reason;

/// Booleans arrive as bytes, since a file may hold values that no bool can.
Tensor allocate(const Shard& shard, const TensorEntry& entry, Device device) {
  const ScalarType dtype = entry.dtype == kBool ? kByte : entry.dtype;
  try {
    return at::empty(entry.sizes, TensorOptions().dtype(dtype).device(device));
  } catch (c10::Error& error) {
    TORCH_RETHROW(error, "while loading ", excerpt(entry.name), " from ", shard.file.path());
  }
}

void transfer_to_host(const Transfer& transfer) {
  transfer.for_each_window(kBytesPerProgressCall, [&](int64_t begin, int64_t end) {
    at::parallel_for(begin, end, kBytesPerReader, [&](int64_t first, int64_t last) {
      transfer.for_each_piece(first, last, [&](const Piece& piece) {
        transfer.file.read(piece.offset, piece.size, piece.destination);
      });
    });
    transfer.advance(end - begin);
  });
}

void fill(const Transfer& transfer, Device device, [[maybe_unused]] Route route) {
  if (device.is_cpu()) return transfer_to_host(transfer);
#if SCONCE_WITH_CUDA
  if (device.is_cuda()) {
    std::string reason = transfer_to_gpu(transfer, device, route);
    if (fallback_reason.empty()) fallback_reason = std::move(reason);
    return;
  }
#endif
  transfer.file.refuse("tensors cannot be read to the device ", device);
}

Route choose_route(Route asked, const std::deque<Shard>& shards, int64_t bytes) {
  fallback_reason.clear();
  if (asked == Route::PinnedBuffers) fallback_reason = "pinned buffers were asked for";
  if (asked != Route::Automatic) return asked;
  if (bytes < kLeastBytesForCuFile) {
    fallback_reason =
        "the checkpoint is under 1 GiB, and loads in less time than cuFile takes to start";
  } else if (std::ranges::none_of(shards, &InputFile::must_wait_for_disk, &Shard::file)) {
    fallback_reason = "the checkpoint seems to be in the page cache, which cuFile would bypass";
  }
  return fallback_reason.empty() ? Route::CuFile : Route::PinnedBuffers;
}

}  // namespace

TensorMap load_safetensors(const std::string& path, Device device, const LoadOptions& options) {
  const std::deque<Shard> shards = open_checkpoint(path);
  int64_t total = 0;
  for (const Shard& shard : shards) {
    for (const TensorEntry* entry : shard.wanted) total += entry->end - entry->begin;
  }
  const Route route = device.is_cuda() ? choose_route(options.route, shards, total) : options.route;
  int64_t done = 0;
  const auto advance = [&](int64_t bytes) {
    done += bytes;
    if (options.progress) options.progress(done, total);
  };

  TensorMap tensors;
  for (const Shard& shard : shards) {
    const int64_t data_offset = shard.file.size() - shard.header.data_bytes();
    std::vector<Transfer> runs;
    for (const TensorEntry* entry : shard.wanted) {
      const Tensor& tensor = tensors[entry->name] = allocate(shard, *entry, device);
      if (entry->begin == entry->end || device.is_meta()) continue;
      const Piece piece{data_offset + entry->begin, entry->end - entry->begin,
                        static_cast<std::byte*>(tensor.unsafeGetTensorImpl()->raw_data())};
      if (runs.empty() || runs.back().pieces.back().end() != piece.offset) {
        runs.push_back({shard.file, {}, advance});
      }
      runs.back().pieces.push_back(piece);
    }
    for (const Transfer& run : runs) fill(run, device, route);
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

std::string cufile_fallback_reason() { return fallback_reason; }

}  // namespace at::inline sconce::io
