// The file is a first line and then a log of writes, to which each process appends under a lock.

#include <torch/csrc/distributed/c10d/FileStore.hpp>

#include <ATen/io/internal/ReadFully.h>
#include <c10/util/ScopeGuard.h>
#include <torch/csrc/distributed/c10d/internal/KeyTable.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <system_error>

namespace c10d::inline sconce {
namespace {

constexpr std::string_view kFirstLine = "Sconce FileStore 1\n";

// Its key and its value follow.
struct LogEntry {
  enum Kind : uint32_t { kSet = 1, kErase, kLeave };

  uint32_t kind, key_bytes, value_bytes;
};

class FileTable final : public detail::KeyTable {
 public:
  FileTable(std::string path, int workers)
      : path_(std::move(path)),
        workers_(workers),
        file_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
    check(file_ >= 0, "open");
    const auto undo = c10::make_scope_fail([this] { close(file_); });
    hold(Store::kDefaultTimeout, [] {});
  }
  FileTable(const FileTable&) = delete;
  FileTable& operator=(const FileTable&) = delete;

  ~FileTable() override {
    try {
      hold(std::chrono::seconds(5), [this] {
        append(LogEntry::kLeave, {}, {});
        if (++left_ == workers_) unlink(path_.c_str());
      });
    } catch (const c10::Error& error) {
      TORCH_WARN(error.msg());
    }
    close(file_);
  }

  void hold(std::chrono::milliseconds timeout, const std::function<void()>& work) override {
    KeyTable::hold(timeout, [&] {
      const bool is_locked = detail::poll_until(timeout, [this] {
        if (set_lock(F_WRLCK)) return true;
        check(errno == EAGAIN || errno == EACCES || errno == EINTR, "lock");
        return false;
      });
      TORCH_CHECK_WITH(DistStoreError, is_locked, "waited ", timeout.count(), " ms to lock ",
                       path_);
      const auto unlock = c10::make_scope_exit([this] { set_lock(F_UNLCK); });
      catch_up();
      work();
    });
  }

  void write(const std::string& key, std::optional<std::string> value) override {
    append(value ? LogEntry::kSet : LogEntry::kErase, key, value.value_or(""));
    KeyTable::write(key, std::move(value));
  }

 private:
  void check(bool succeeded, const char* action) const {
    const int cause = errno;
    TORCH_CHECK_WITH(DistStoreError, succeeded, "cannot ", action, ' ', path_, ": ",
                     std::generic_category().message(cause));
  }

  // This kind belongs to the descriptor, so two stores in one process exclude each other too.
  bool set_lock(short type) const {
    struct flock whole{};
    whole.l_type = type;
    return fcntl(file_, F_OFD_SETLK, &whole) == 0;
  }

  std::string read_at(int64_t offset, int64_t count) const {
    std::string bytes(count, '\0');
    errno = EIO;  // If the file ends too soon.
    check(at::io::read_fully(file_, offset, count, bytes.data()) == count, "read");
    return bytes;
  }

  void write_at_end(std::string_view bytes) {
    for (size_t done = 0; done < bytes.size();) {
      const ssize_t put = pwrite(file_, bytes.data() + done, bytes.size() - done, end_ + done);
      check(put > 0 || errno == EINTR, "write");
      done += std::max<ssize_t>(put, 0);
    }
    end_ += std::ssize(bytes);
  }

  void append(LogEntry::Kind kind, const std::string& key, const std::string& value) {
    TORCH_CHECK_WITH(DistStoreError, key.size() + value.size() <= INT32_MAX,
                     "a key and its value can have 2 GiB");
    const LogEntry entry{kind, static_cast<uint32_t>(key.size()),
                         static_cast<uint32_t>(value.size())};
    write_at_end(std::string(reinterpret_cast<const char*>(&entry), sizeof entry) + key + value);
  }

  void catch_up() {
    struct stat status{};
    check(fstat(file_, &status) == 0, "read");
    const int64_t size = status.st_size;
    if (end_ == 0) {
      if (size == 0) return write_at_end(kFirstLine);
      TORCH_CHECK_WITH(DistStoreError,
                       read_at(0, std::min<int64_t>(size, kFirstLine.size())) == kFirstLine, path_,
                       " is not a file of Sconce's FileStore");
      end_ = kFirstLine.size();
    }
    TORCH_CHECK_WITH(DistStoreError, size >= end_, path_, " has been cut short");
    const std::string fresh = read_at(end_, size - end_);
    for (std::string_view rest = fresh; rest.size() >= sizeof(LogEntry);) {
      LogEntry entry{};
      std::memcpy(&entry, rest.data(), sizeof entry);
      TORCH_CHECK_WITH(DistStoreError,
                       entry.kind >= LogEntry::kSet && entry.kind <= LogEntry::kLeave, path_,
                       " is damaged at byte ", end_);
      const size_t bytes = sizeof entry + entry.key_bytes + entry.value_bytes;
      if (bytes > rest.size()) break;
      const std::string key(rest.substr(sizeof entry, entry.key_bytes));
      const std::string value(rest.substr(sizeof entry + entry.key_bytes, entry.value_bytes));
      if (entry.kind == LogEntry::kLeave) {
        ++left_;
      } else {
        KeyTable::write(key, entry.kind == LogEntry::kSet ? std::optional(value) : std::nullopt);
      }
      rest.remove_prefix(bytes);
      end_ += static_cast<int64_t>(bytes);
    }
    // A process died in the middle of a write.
    if (end_ < size) check(ftruncate(file_, end_) == 0, "write");
  }

  std::string path_;
  int workers_;
  int file_;
  int64_t end_ = 0;  // Of the entries that are in the table.
  int left_ = 0;
};

}  // namespace

FileStore::FileStore(std::string path, int workers)
    : TableStore(std::make_shared<FileTable>(path, workers)), path_(std::move(path)) {}

}  // namespace c10d::inline sconce
