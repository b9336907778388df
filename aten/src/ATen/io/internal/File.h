#pragma once

#include <c10/util/Exception.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace at::inline sconce::io {

/// A regular file, open for reading from any number of threads.
class InputFile {
 public:
  explicit InputFile(std::string path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::string& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  int64_t size() const { return size_; }

  /// Reads all `size` bytes, or throws.
  void read(int64_t offset, int64_t size, void* destination) const;

  /// Whether the kernel says so of any of a few places in the file.
  bool must_wait_for_disk() const;

  template <class... Reason>
  [[noreturn]] void refuse(const Reason&... reason) const {
    throw Error(str("cannot load ", path_, ": ", reason...));
  }

 private:
  std::string path_;
  int descriptor_ = -1;
  int64_t size_ = 0;
};

/// A file that takes the place of `path` when it is committed. Until then it has no name, so that
/// not even a kill leaves it behind; on a file system without such files, it has a temporary one.
class ReplacementFile {
 public:
  explicit ReplacementFile(std::string path);
  ReplacementFile(const ReplacementFile&) = delete;
  ReplacementFile& operator=(const ReplacementFile&) = delete;
  ~ReplacementFile();

  int descriptor() const { return descriptor_; }

  void write(std::string_view bytes);
  /// Waits for the disk. Done beforehand, it makes commit() quick.
  void flush();
  void commit();

 private:
  void check(bool succeeded) const;
  void claim_temporary_name(const std::function<bool(const char*)>& create);

  std::string path_;
  std::string temporary_;
  int descriptor_ = -1;
};

/// A path that leads to an open file, whatever has become of its name.
std::string path_of_descriptor(int descriptor);

/// A name from a file, quoted and cut to a length that suits a message.
std::string excerpt(std::string_view text);

}  // namespace at::inline sconce::io
