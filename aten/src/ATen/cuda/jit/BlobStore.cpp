#include <ATen/cuda/jit/BlobStore.h>

#include <c10/util/Exception.h>
#include <c10/util/ScopeGuard.h>
#include <c10/util/internal/Checksum.h>
#include <c10/util/internal/Settings.h>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

namespace at::cuda::inline sconce::jit {
namespace {

namespace fs = std::filesystem;

/// An entry is "sconce-HASH"; while it is being written, "sconce-HASH.XXXXXX".
constexpr std::string_view kPrefix = "sconce-";
constexpr size_t kHashDigits = 16;

fs::path entry_path(const fs::path& directory, std::string_view key) {
  return directory / fmt::format("{}{:0{}x}", kPrefix, c10::detail::checksum(key), kHashDigits);
}

bool is_entry_name(std::string_view name) {
  const size_t hash_end = kPrefix.size() + kHashDigits;
  const size_t end = name.find_first_not_of("0123456789abcdef", kPrefix.size());
  return name.starts_with(kPrefix) && std::min(end, name.size()) == hash_end &&
         (name.size() == hash_end || (name[hash_end] == '.' && name.size() == hash_end + 7));
}

struct EntryFile {
  fs::path path;
  uint64_t bytes;
  std::pair<int64_t, int64_t> last_used;
};

std::vector<EntryFile> list_entries(const fs::path& directory) {
  std::vector<EntryFile> entries;
  std::error_code error;
  for (fs::directory_iterator it(directory, error), end; !error && it != end; it.increment(error)) {
    struct stat status{};
    if (is_entry_name(it->path().filename().native()) && lstat(it->path().c_str(), &status) == 0 &&
        S_ISREG(status.st_mode)) {
      entries.push_back({it->path(),
                         static_cast<uint64_t>(status.st_size),
                         {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}});
    }
  }
  return entries;
}

uid_t owner_of_executable() {
  struct stat status{};
  return stat("/proc/self/exe", &status) == 0 ? status.st_uid : 0;
}

/// Entries hold code that will run, so they count only if whoever could have written them could
/// have this process run anything.
bool is_trustworthy(const struct stat& status) {
  const uid_t owner = status.st_uid;
  return S_ISREG(status.st_mode) && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 &&
         (owner == geteuid() || owner == 0 || owner == owner_of_executable());
}

constexpr mode_t kSharedEntry = S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH;
constexpr mode_t kSharedFolder = kSharedEntry | S_IXUSR | S_IXGRP | S_IXOTH;

void create_folders(const fs::path& directory, mode_t mode) {
  fs::path prefix;
  for (const fs::path& part : directory) {
    prefix /= part;
    if (mkdir(prefix.c_str(), mode) == 0) chmod(prefix.c_str(), mode);  // Whatever the umask.
  }
}

}  // namespace

BlobStore::BlobStore(fs::path directory, uint64_t capacity_bytes)
    : directory_(std::move(directory)), capacity_bytes_(capacity_bytes) {}

BlobStore& BlobStore::global() {
  static auto* const store =
      new BlobStore(c10::detail::settings().cache_dir, c10::detail::settings().cache_bytes);
  return *store;
}

std::optional<std::string> BlobStore::load(std::string_view key) const {
  if (directory_.empty()) {
    return std::nullopt;
  }
  const int fd = open(entry_path(directory_, key).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) {
    return std::nullopt;
  }
  const auto closer = c10::make_scope_exit([fd] { close(fd); });
  struct stat status{};
  if (fstat(fd, &status) != 0 || !is_trustworthy(status) ||
      std::cmp_greater(status.st_size, kMaxEntryBytes)) {
    return std::nullopt;
  }
  std::string file(status.st_size, '\0');
  if (read(fd, file.data(), file.size()) != status.st_size) {
    return std::nullopt;
  }
  const auto value = decode_entry(file, key);
  if (!value) {
    return std::nullopt;
  }
  if (is_shared_) fchmod(fd, kSharedEntry);
  futimens(fd, nullptr);  // Eviction goes by this time.
  return std::string(*value);
}

void BlobStore::store(std::string_view key, std::string_view value) {
  const std::string file = encode_entry(key, value);
  if (directory_.empty() || file.size() > std::min(kMaxEntryBytes, capacity_bytes_)) {
    return;
  }
  create_folders(directory_, S_IRWXU);
  const fs::path path = entry_path(directory_, key);
  std::string draft = path.native() + ".XXXXXX";
  const int fd = mkostemp(draft.data(), O_CLOEXEC);
  if (fd < 0) {
    return;
  }
  if (is_shared_) fchmod(fd, kSharedEntry);
  const bool written = std::cmp_equal(write(fd, file.data(), file.size()), file.size());
  // A network file system reports a full disk only on close.
  if (close(fd) != 0 || !written || rename(draft.c_str(), path.c_str()) != 0) {
    unlink(draft.c_str());
    return;
  }
  evict_if_full(file.size());
}

void BlobStore::evict_if_full(uint64_t bytes_added) {
  // Listing the folder after every store would make filling it quadratic.
  const uint64_t slack = capacity_bytes_ / 16;
  const uint64_t before = bytes_stored_.fetch_add(bytes_added);
  if (before != 0 && slack != 0 && before / slack == (before + bytes_added) / slack) {
    return;
  }
  std::vector<EntryFile> entries = list_entries(directory_);
  std::ranges::sort(entries, std::greater(), &EntryFile::last_used);
  uint64_t bytes = 0;
  for (const EntryFile& entry : entries) {
    bytes += entry.bytes;
    if (bytes > capacity_bytes_ - slack) {
      unlink(entry.path.c_str());
    }
  }
}

BlobStore::Usage BlobStore::usage() const {
  Usage usage;
  for (const EntryFile& entry : list_entries(directory_)) {
    ++usage.entries;
    usage.bytes += entry.bytes;
  }
  return usage;
}

void BlobStore::clear() {
  for (const EntryFile& entry : list_entries(directory_)) {
    std::error_code error;
    fs::remove(entry.path, error);
    TORCH_CHECK(!error, "cannot remove ", entry.path.native(), ": ", error.message());
  }
}

void BlobStore::share() {
  TORCH_CHECK(!directory_.empty(), "no cache folder is set: name one with SCONCE_CACHE_DIR");
  TORCH_CHECK(writable(), "cannot write to the cache folder ", directory_.native());
  create_folders(directory_, kSharedFolder);
  std::error_code error;
  fs::permissions(directory_, static_cast<fs::perms>(kSharedFolder), fs::perm_options::add, error);
  is_shared_ = true;
}

bool BlobStore::writable() const {
  if (directory_.empty()) {
    return false;
  }
  // The folder is made on the first store, so ask the nearest one that exists.
  std::error_code error;
  fs::path existing = fs::absolute(directory_, error);
  while (!fs::exists(existing, error) && existing.has_relative_path()) {
    existing = existing.parent_path();
  }
  return fs::is_directory(existing, error) && access(existing.c_str(), W_OK | X_OK) == 0;
}

}  // namespace at::cuda::inline sconce::jit
