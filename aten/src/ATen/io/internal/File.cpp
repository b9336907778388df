#include <ATen/io/internal/File.h>

#include <ATen/io/internal/ReadFully.h>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

namespace at::inline sconce::io {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

std::filesystem::path folder_of(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

}  // namespace

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  struct stat status{};
  if (::stat(path_.c_str(), &status) != 0) {
    const std::string reason = last_error();
    const bool dangling = errno == ENOENT && ::lstat(path_.c_str(), &status) == 0;
    refuse(dangling ? "it is a symbolic link to a file that is missing" : reason);
  }
  // Checked first, because opening a pipe would wait for a writer.
  if (!S_ISREG(status.st_mode)) refuse("it is not a regular file");
  descriptor_ = ::open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) refuse(last_error());
  size_ = ::lseek(descriptor_, 0, SEEK_END);
  if (size_ < 0) size_ = 0;
}

InputFile::~InputFile() { ::close(descriptor_); }

void InputFile::read(int64_t offset, int64_t size, void* destination) const {
  const int64_t count = read_fully(descriptor_, offset, size, destination);
  if (count < 0) refuse(last_error());
  if (count < size) refuse("it was cut off at byte ", offset + count, " while it was being read");
}

bool InputFile::must_wait_for_disk() const {
  constexpr int kSamples = 8;
  char byte = 0;
  const iovec into{&byte, 1};
  for (int i = 1; i <= kSamples; ++i) {
    const int64_t offset = size_ / (kSamples + 1) * i;
    if (::preadv2(descriptor_, &into, 1, offset, RWF_NOWAIT) < 0 && errno == EAGAIN) return true;
  }
  return false;
}

ReplacementFile::ReplacementFile(std::string path) : path_(std::move(path)) {
  struct stat old{};
  const bool exists = ::stat(path_.c_str(), &old) == 0;
  TORCH_CHECK(!exists || S_ISREG(old.st_mode), "cannot save ", path_,
              ": it exists and is not a regular file");
  if (::access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = ::open(folder_of(path_).c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
  }
  if (descriptor_ < 0) {
    claim_temporary_name([this](const char* name) {
      descriptor_ = ::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      return descriptor_ >= 0;
    });
  }
  // Some file systems have no permissions, and a save should work there too.
  if (exists) ::fchmod(descriptor_, old.st_mode & 0777);
}

ReplacementFile::~ReplacementFile() {
  ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void ReplacementFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    check(count >= 0 || errno == EINTR);
    if (count > 0) bytes.remove_prefix(count);
  }
}

void ReplacementFile::flush() { check(::fsync(descriptor_) == 0); }

void ReplacementFile::commit() {
  flush();
  // A link cannot replace a file, so it takes two steps.
  if (temporary_.empty()) {
    claim_temporary_name([source = path_of_descriptor(descriptor_)](const char* name) {
      return ::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
  }
  check(::rename(temporary_.c_str(), path_.c_str()) == 0);
  temporary_.clear();
  // Makes the new name outlast a power cut. Either way the path holds one whole file.
  const int folder = ::open(folder_of(path_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder >= 0) {
    ::fsync(folder);
    ::close(folder);
  }
}

void ReplacementFile::check(bool succeeded) const {
  if (succeeded) return;
  const std::string reason = last_error();
  TORCH_CHECK(false, "cannot save ", path_, ": ", reason);
}

void ReplacementFile::claim_temporary_name(const std::function<bool(const char*)>& create) {
  static std::atomic<uint64_t> counter;
  while (temporary_.empty()) {
    const std::string name =
        folder_of(path_) / fmt::format(".sconce-{}-{}.tmp", ::getpid(), counter++);
    if (create(name.c_str())) temporary_ = name;
    check(!temporary_.empty() || errno == EEXIST);
  }
}

std::string path_of_descriptor(int descriptor) {
  return fmt::format("/proc/self/fd/{}", descriptor);
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 200;
  std::string shown(text.substr(0, kLongest));
  for (char& byte : shown) {
    if (static_cast<unsigned char>(byte) < ' ') byte = '?';
  }
  return fmt::format("'{}{}'", shown, text.size() > kLongest ? "..." : "");
}

}  // namespace at::inline sconce::io
