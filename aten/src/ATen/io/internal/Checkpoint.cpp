#include <ATen/io/internal/Checkpoint.h>

#include <ATen/io/internal/ShardIndex.h>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <set>

namespace at::inline sconce::io {
namespace {

namespace fs = std::filesystem;

bool is_named(const std::string& name, const char* pattern) {
  return fnmatch(pattern, name.c_str(), FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

bool is_index(const std::string& name) { return is_named(name, "*.json"); }

/// The customary names if it has any. Hidden files, such as those that macOS adds, do not count.
std::set<std::string> weight_files_in(const fs::path& folder) {
  std::set<std::string> customary;
  std::set<std::string> others;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (is_named(name, "[!.]*.safetensors") || is_named(name, "[!.]*.safetensors.index*.json")) {
      const bool is_customary =
          name == "model.safetensors" || name == "model.safetensors.index.json";
      (is_customary ? customary : others).insert(name);
    }
  }
  TORCH_CHECK(!error, "cannot load ", folder.string(), ": ", error.message());
  return customary.empty() ? others : customary;
}

fs::path only_checkpoint_in(const fs::path& folder) {
  const std::set<std::string> names = weight_files_in(folder);
  std::set<std::string> unlisted = names;
  for (const std::string& name : names) {
    if (!is_index(name) || names.size() == 1) continue;
    for (const auto& [shard, tensors] : read_shard_index(InputFile(folder / name))) {
      if (!is_index(shard)) unlisted.erase(shard);
    }
  }
  TORCH_CHECK(!unlisted.empty(), "cannot load ", folder.string(),
              ": the folder holds neither a .safetensors file nor an index of such files");
  const std::string& name = *unlisted.begin();
  const bool is_part =
      is_named(name, "*-+([0-9])-of-+([0-9]).*") && !is_named(name, "*-of-*(0)1.*");
  TORCH_CHECK(!is_part || std::ranges::any_of(unlisted, is_index), "cannot load ", folder.string(),
              ": the folder holds the shard ", name, " but no index; download that too");
  TORCH_CHECK(unlisted.size() == 1, "cannot load ", folder.string(), ": the folder holds ",
              fmt::format("{}", fmt::join(unlisted, " and ")), "; name the one to load");
  return folder / name;
}

/// A tensor that the index leaves out is loaded too, if only one shard has it.
void choose_tensors(const InputFile& index_file, const ShardIndex& index,
                    std::deque<Shard>& shards) {
  std::map<std::string_view, const Shard*> listed;
  for (auto shard = shards.begin(); const auto& [file_name, names] : index) {
    for (const std::string& name : names) {
      if (listed.emplace(name, &*shard).first->second != &*shard) {
        index_file.refuse("it lists tensor ", excerpt(name), " in two shards");
      }
    }
    ++shard;
  }
  std::map<std::string_view, const Shard*> taken;
  for (Shard& shard : shards) {
    for (const TensorEntry& entry : shard.header.entries) {
      const auto choice = listed.find(entry.name);
      if (choice != listed.end() && choice->second != &shard) continue;
      if (const auto [owner, added] = taken.emplace(entry.name, &shard); !added) {
        index_file.refuse("tensor ", excerpt(entry.name), " is in both ",
                          owner->second->file.path(), " and ", shard.file.path(),
                          ", and the index does not say which to take");
      }
      shard.wanted.push_back(&entry);
    }
  }
  for (const auto& [name, shard] : listed) {
    if (!taken.contains(name)) {
      index_file.refuse("it lists tensor ", excerpt(name), ", which is not in ",
                        shard->file.path());
    }
  }
}

}  // namespace

std::deque<Shard> open_checkpoint(const std::string& path) {
  std::error_code ignored;
  const fs::path file = fs::is_directory(path, ignored) ? only_checkpoint_in(path) : fs::path(path);
  std::deque<Shard> shards;
  if (is_index(file.filename())) {
    const InputFile index_file(file);
    const ShardIndex index = read_shard_index(index_file);
    for (const auto& [name, tensors] : index) shards.emplace_back(file.parent_path() / name);
    choose_tensors(index_file, index, shards);
  } else {
    Shard& whole = shards.emplace_back(file);
    for (const TensorEntry& entry : whole.header.entries) whole.wanted.push_back(&entry);
  }
  return shards;
}

}  // namespace at::inline sconce::io
