// The file is a first line, a header and a log of writes, to which each process appends under a
// lock. It is opened for each call, so a forked child has a lock of its own.

#include <torch/csrc/distributed/c10d/FileStore.hpp>

#include <c10/util/internal/Checksum.h>
#include <torch/csrc/distributed/c10d/internal/KeyTable.h>
#include <torch/csrc/distributed/c10d/internal/LockedFile.h>

#include <unistd.h>

#include <filesystem>
#include <random>

namespace c10d::inline sconce {
namespace {

using c10::detail::checksum;
using detail::LockedFile;

constexpr std::string_view kFirstLine = "Sconce FileStore 2\n";
constexpr int64_t kLeastBytesToCompact = 1 << 18;

struct Header {
  uint64_t log;  // Random, and new when the log is rewritten.
  int64_t opened, closed;
};

// Its key and its value follow.
struct LogEntry {
  static constexpr int32_t kErased = -1;

  int32_t key_bytes, value_bytes;
  uint64_t contents_checksum;
};

// A record is followed by its checksum, so that damage is not taken for a write that was cut off.
template <class Record>
constexpr int64_t kSealedBytes = sizeof(Record) + sizeof(uint64_t);

template <class Record>
std::string bytes_of(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

template <class Record>
std::string sealed(const Record& record) {
  return bytes_of(record) + bytes_of(checksum(bytes_of(record)));
}

std::string entry_for(const std::string& key, const std::optional<std::string>& value) {
  const std::string contents = key + value.value_or("");
  TORCH_CHECK_WITH(DistStoreError, contents.size() <= INT32_MAX,
                   "a key and its value can have 2 GiB");
  return sealed(LogEntry{static_cast<int32_t>(key.size()),
                         value ? static_cast<int32_t>(value->size()) : LogEntry::kErased,
                         checksum(contents)}) +
         contents;
}

std::string start_of_new_log(Header header) {
  std::random_device random;
  header.log = std::uniform_int_distribution<uint64_t>(1)(random);
  return std::string(kFirstLine) + sealed(header);
}

class FileTable final : public detail::KeyTable {
 public:
  FileTable(const std::string& path, int workers) : workers_(workers) {
    std::error_code error;
    path_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
    TORCH_CHECK_WITH(DistStoreError, !error && !path.empty(), "cannot open '", path,
                     "': ", error ? error.message() : "the path is empty");
    const LockedFile file(path_, true, Store::kDefaultTimeout);
    if (file.size() == 0) file.write(0, start_of_new_log({}));
    catch_up(file);
    ++header_.opened;
    file.write(kFirstLine.size(), sealed(header_));
  }
  FileTable(const FileTable&) = delete;
  FileTable& operator=(const FileTable&) = delete;

  ~FileTable() override {
    if (getpid() != opener_ || access(path_.c_str(), F_OK) != 0) return;
    try {
      const LockedFile file(path_, false, std::chrono::seconds(5));
      catch_up(file);
      ++header_.closed;
      file.write(kFirstLine.size(), sealed(header_));
      if (workers_ > 0 && header_.closed >= workers_ && header_.closed == header_.opened)
        unlink(path_.c_str());
    } catch (const c10::Error& error) {
      TORCH_WARN(error.msg());
    }
  }

  void hold(std::chrono::milliseconds timeout, const std::function<void()>& work) override {
    const LockedFile file(path_, false, timeout);
    KeyTable::hold(timeout, [&] {
      file_ = &file;
      catch_up(file);
      work();
      if (end_ >= next_compaction_) compact(file);
    });
  }

  void write(const std::string& key, std::optional<std::string> value) override {
    const std::string entry = entry_for(key, value);
    file_->write(end_, entry);
    end_ += std::ssize(entry);
    KeyTable::write(key, std::move(value));
  }

 private:
  void check_intact(bool is_intact, int64_t offset) const {
    TORCH_CHECK_WITH(DistStoreError, is_intact, path_, " is damaged at byte ", offset);
  }

  template <class Record>
  Record unsealed(std::string_view bytes, int64_t offset) const {
    Record record{};
    bytes.copy(reinterpret_cast<char*>(&record), sizeof record);
    check_intact(bytes.starts_with(sealed(record)), offset);
    return record;
  }

  void read_header(const LockedFile& file, int64_t size) {
    constexpr int64_t kLogStart = std::ssize(kFirstLine) + kSealedBytes<Header>;
    const std::string start = file.read(0, std::min(size, kLogStart));
    TORCH_CHECK_WITH(DistStoreError, start.starts_with(kFirstLine), path_,
                     " is not a file of this version of Sconce's FileStore");
    const uint64_t known_log = header_.log;
    header_ = unsealed<Header>(start.substr(kFirstLine.size()), kFirstLine.size());
    if (header_.log == known_log) return;
    values_.clear();
    end_ = kLogStart;
    next_compaction_ = std::max(2 * size, kLeastBytesToCompact);
  }

  void catch_up(const LockedFile& file) {
    const int64_t size = file.size();
    read_header(file, size);
    TORCH_CHECK_WITH(DistStoreError, size >= end_, path_, " has been cut short");
    const std::string fresh = file.read(end_, size - end_);
    for (std::string_view rest = fresh; std::ssize(rest) >= kSealedBytes<LogEntry>;) {
      const auto entry = unsealed<LogEntry>(rest, end_);
      check_intact(entry.key_bytes >= 0 && entry.value_bytes >= LogEntry::kErased, end_);
      rest.remove_prefix(kSealedBytes<LogEntry>);
      const int64_t bytes = int64_t{entry.key_bytes} + std::max(entry.value_bytes, 0);
      if (bytes > std::ssize(rest)) break;
      const std::string_view contents = rest.substr(0, bytes);
      check_intact(checksum(contents) == entry.contents_checksum, end_);
      std::optional<std::string> value;
      if (entry.value_bytes != LogEntry::kErased) value = contents.substr(entry.key_bytes);
      KeyTable::write(std::string(contents.substr(0, entry.key_bytes)), std::move(value));
      rest.remove_prefix(bytes);
      end_ += kSealedBytes<LogEntry> + bytes;
    }
    // A process died in the middle of a write.
    if (end_ < size) file.truncate(end_);
  }

  void compact(const LockedFile& file) {
    std::string live = start_of_new_log(header_);
    for (const auto& [key, value] : values_) live += entry_for(key, value);
    if (2 * std::ssize(live) <= end_) file.try_to_replace(live);
    next_compaction_ = 2 * end_;
  }

  std::string path_;
  int workers_;
  pid_t opener_ = getpid();
  const LockedFile* file_ = nullptr;  // Within hold().
  Header header_{};
  int64_t end_ = 0;  // Of the entries that are in the table.
  int64_t next_compaction_ = 0;
};

}  // namespace

FileStore::FileStore(std::string path, int workers)
    : TableStore(std::make_shared<FileTable>(path, workers)), path_(std::move(path)) {}

}  // namespace c10d::inline sconce
