#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace at::cuda::inline sconce::jit {

/// A folder of checksummed key-value entries, shared by threads and processes. It is only a
/// cache: what cannot be read is a miss, and what cannot be written is dropped.
class BlobStore {
 public:
  static constexpr uint64_t kMaxEntryBytes = uint64_t{64} << 20;

  BlobStore(std::filesystem::path directory, uint64_t capacity_bytes);

  /// The store of kernels and plans. Start a key with what it is and the version of its format.
  static BlobStore& global();

  std::optional<std::string> load(std::string_view key) const;
  void store(std::string_view key, std::string_view value);

  struct Usage {
    uint64_t entries = 0;
    uint64_t bytes = 0;
  };
  Usage usage() const;
  /// Removes the store's own files and no others. Throws if one cannot be removed.
  void clear();
  bool writable() const;
  /// Opens the folder to every user's reading, and the entries that are stored or loaded from now
  /// on.
  void share();

  const std::filesystem::path& directory() const { return directory_; }
  uint64_t capacity_bytes() const { return capacity_bytes_; }

 private:
  void evict_if_full(uint64_t bytes_added);

  std::filesystem::path directory_;
  uint64_t capacity_bytes_;
  std::atomic<uint64_t> bytes_stored_ = 0;
  std::atomic<bool> is_shared_ = false;
};

/// The bytes of an entry's file.
std::string encode_entry(std::string_view key, std::string_view value);

/// The value within `file`, unless the file is damaged, of another version or for another key.
std::optional<std::string_view> decode_entry(std::string_view file, std::string_view key);

}  // namespace at::cuda::inline sconce::jit
