#include <ATen/ATen.h>
#include <ATen/io/Safetensors.h>
#include <ATen/io/internal/Header.h>
#include <ATen/io/internal/ShardIndex.h>
#include <c10/util/ScopeGuard.h>

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <filesystem>

namespace at::inline sconce::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kIndexSuffix = ".safetensors.index.json";
// Each takes a file descriptor, of which a process may have as few as 1,024.
constexpr size_t kMostUncommittedShards = 256;

void check_savable(const std::string& path, const TensorMap& tensors) {
  for (const auto& [name, tensor] : tensors) {
    TORCH_CHECK(tensor.defined() && !tensor.is_meta(), "cannot save ", path, ": tensor ",
                excerpt(name), " has no data");
  }
}

int64_t bytes_of(const Tensor& tensor) { return tensor.numel() * tensor.element_size(); }

/// Wider dtypes come first, which leaves every tensor aligned.
Header lay_out(const TensorMap& tensors, const Metadata& metadata) {
  Header header{{}, metadata};
  int64_t offset = 0;
  for (const int64_t width : {8, 4, 2, 1}) {
    for (const auto& [name, tensor] : tensors) {
      if (tensor.element_size() != width) continue;
      const int64_t end = offset + bytes_of(tensor);
      header.entries.push_back({name, tensor.scalar_type(), tensor.sizes().vec(), offset, end});
      offset = end;
    }
  }
  return header;
}

std::vector<TensorMap> split(const TensorMap& tensors, int64_t max_bytes) {
  std::vector<TensorMap> shards;
  int64_t used = 0;
  for (const auto& [name, tensor] : tensors) {
    if (shards.empty() || bytes_of(tensor) > max_bytes - used) {
      shards.emplace_back();
      used = 0;
    }
    shards.back().emplace(name, tensor);
    used += bytes_of(tensor);
  }
  return shards;
}

/// The customary names, or numbered ones where those are taken: the old checkpoint's shards must
/// stay as they are until its index is replaced.
std::vector<fs::path> unused_shard_paths(const std::string& stem, size_t count) {
  for (int generation = 0;; ++generation) {
    const std::string mark = generation == 0 ? "" : fmt::format(".{}", generation);
    std::vector<fs::path> paths;
    for (size_t i = 1; i <= count; ++i) {
      paths.emplace_back(fmt::format("{}-{:05}-of-{:05}{}.safetensors", stem, i, count, mark));
    }
    std::error_code ignored;
    const auto taken = [&](const fs::path& p) {
      return fs::exists(fs::symlink_status(p, ignored));
    };
    if (std::ranges::none_of(paths, taken)) return paths;
  }
}

/// The shards that an existing index lists and that are named after it, and so are its own.
std::vector<fs::path> own_shards(const fs::path& index_path, const fs::path& stem) {
  std::vector<fs::path> paths;
  try {
    for (const auto& [name, tensors] : read_shard_index(InputFile(index_path))) {
      if (name.starts_with(stem.filename().string() + "-0") && name.ends_with(".safetensors")) {
        paths.push_back(index_path.parent_path() / name);
      }
    }
  } catch (const c10::Error&) {
    // Expected when there is no old checkpoint.
    return {};
  }
  return paths;
}

void write_tensors(ReplacementFile& file, const TensorMap& tensors, const Metadata& metadata) {
  const Header header = lay_out(tensors, metadata);
  file.write(encode_header(header));
  for (const TensorEntry& entry : header.entries) {
    const Tensor host = tensors.at(entry.name).contiguous().cpu();
    file.write(
        {static_cast<const char*>(host.const_data_ptr()), static_cast<size_t>(bytes_of(host))});
  }
  file.flush();
}

}  // namespace

void save_safetensors(const std::string& path, const TensorMap& tensors, const Metadata& metadata) {
  check_savable(path, tensors);
  ReplacementFile file(path);
  write_tensors(file, tensors, metadata);
  file.commit();
}

void save_sharded_safetensors(const std::string& index_path, const TensorMap& tensors,
                              int64_t max_shard_bytes, const Metadata& metadata) {
  TORCH_CHECK(index_path.ends_with(kIndexSuffix), "cannot save ", index_path,
              ": the name of an index must end in ", kIndexSuffix);
  TORCH_CHECK(max_shard_bytes > 0, "cannot save ", index_path, " in shards of ", max_shard_bytes,
              " bytes");
  check_savable(index_path, tensors);
  const std::string stem = index_path.substr(0, index_path.size() - kIndexSuffix.size());
  const std::vector<TensorMap> shards = split(tensors, max_shard_bytes);
  const std::vector<fs::path> paths = unused_shard_paths(stem, shards.size());
  std::vector<fs::path> old_paths = own_shards(index_path, stem);
  std::erase_if(old_paths, [&](const fs::path& old) { return std::ranges::count(paths, old) > 0; });

  const std::vector<fs::path>* unwanted = &paths;
  const auto remove_unwanted = c10::make_scope_exit([&] {
    std::error_code ignored;
    for (const fs::path& path : *unwanted) fs::remove(path, ignored);
  });
  ReplacementFile index_file(index_path);
  std::deque<ReplacementFile> uncommitted;
  const auto commit_shards = [&] {
    for (; !uncommitted.empty(); uncommitted.pop_front()) uncommitted.front().commit();
  };
  ShardIndex index;
  int64_t total_bytes = 0;
  for (size_t i = 0; i < shards.size(); ++i) {
    if (uncommitted.size() == kMostUncommittedShards) commit_shards();
    write_tensors(uncommitted.emplace_back(paths[i]), shards[i], metadata);
    for (const auto& [name, tensor] : shards[i]) {
      index[paths[i].filename()].push_back(name);
      total_bytes += bytes_of(tensor);
    }
  }
  index_file.write(encode_shard_index(index, total_bytes));
  index_file.flush();
  commit_shards();
  index_file.commit();
  unwanted = &old_paths;
}

}  // namespace at::inline sconce::io
