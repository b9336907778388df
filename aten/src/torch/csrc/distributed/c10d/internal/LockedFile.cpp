#include <torch/csrc/distributed/c10d/internal/LockedFile.h>

#include <ATen/io/internal/File.h>
#include <ATen/io/internal/ReadFully.h>
#include <c10/util/Exception.h>
#include <c10/util/ScopeGuard.h>
#include <torch/csrc/distributed/c10d/internal/KeyTable.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>
#include <utility>

namespace c10d::detail::inline sconce {
namespace {

// This kind belongs to the descriptor, so threads exclude each other too.
bool set_lock(int file, short type) {
  struct flock whole{};
  whole.l_type = type;
  return fcntl(file, F_OFD_SETLK, &whole) == 0;
}

}  // namespace

LockedFile::LockedFile(const std::string& path, bool may_create, std::chrono::milliseconds timeout)
    : path_(path) {
  const auto undo = c10::make_scope_fail([this] { release(); });
  TORCH_CHECK_WITH(DistStoreError, poll_until(timeout, [&] { return try_to_take(may_create); }),
                   "waited ", timeout.count(), " ms to lock ", path);
}

bool LockedFile::try_to_take(bool may_create) {
  release();
  file_ = open(path_.c_str(), O_RDWR | O_CLOEXEC | (may_create ? O_CREAT : 0), 0666);
  check(file_ >= 0, "open");
  if (!set_lock(file_, F_WRLCK)) {
    check(errno == EAGAIN || errno == EACCES || errno == EINTR, "lock");
    return false;
  }
  // The last holder may have replaced or removed it.
  struct stat held{}, named{};
  return fstat(file_, &held) == 0 && stat(path_.c_str(), &named) == 0 &&
         held.st_ino == named.st_ino;
}

void LockedFile::release() noexcept {
  if (file_ < 0) return;
  set_lock(file_, F_UNLCK);  // A child that was forked meanwhile would keep it.
  close(std::exchange(file_, -1));
}

void LockedFile::check(bool succeeded, const char* action) const {
  const int cause = errno;
  TORCH_CHECK_WITH(DistStoreError, succeeded, "cannot ", action, ' ', path_, ": ",
                   std::generic_category().message(cause));
}

int64_t LockedFile::size() const {
  struct stat status{};
  check(fstat(file_, &status) == 0, "read");
  return status.st_size;
}

std::string LockedFile::read(int64_t offset, int64_t count) const {
  std::string bytes(count, '\0');
  errno = EIO;  // If the file ends too soon.
  check(at::io::read_fully(file_, offset, count, bytes.data()) == count, "read");
  return bytes;
}

void LockedFile::write(int64_t offset, std::string_view bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t put = pwrite(file_, bytes.data() + done, bytes.size() - done, offset + done);
    check(put > 0 || (put < 0 && errno == EINTR), "write");
    if (put > 0) done += put;
  }
}

void LockedFile::truncate(int64_t size) const { check(ftruncate(file_, size) == 0, "write"); }

void LockedFile::try_to_replace(std::string_view bytes) const try {
  at::io::ReplacementFile fresh(path_);
  // Another user's rank must still be able to open it.
  struct stat old{};
  if (fstat(file_, &old) != 0 || fchown(fresh.descriptor(), old.st_uid, old.st_gid) != 0 ||
      fchmod(fresh.descriptor(), old.st_mode) != 0)
    return;
  fresh.write(bytes);
  fresh.commit();
} catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): the old file still serves
}

}  // namespace c10d::detail::inline sconce
