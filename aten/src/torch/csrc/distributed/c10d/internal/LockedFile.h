#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace c10d::detail::inline sconce {

/// The file that has a path now, which no other thread or process holds while this lives. Failures
/// are c10::DistStoreError.
class LockedFile {
 public:
  LockedFile(const std::string& path, bool may_create, std::chrono::milliseconds timeout);
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;
  ~LockedFile() { release(); }

  int64_t size() const;
  std::string read(int64_t offset, int64_t count) const;
  void write(int64_t offset, std::string_view bytes) const;
  void truncate(int64_t size) const;
  /// Gives the path to a new file, in one step, if the folder allows it. This one is then stale.
  void try_to_replace(std::string_view bytes) const;

 private:
  bool try_to_take(bool may_create);
  void release() noexcept;
  void check(bool succeeded, const char* action) const;

  std::string path_;
  int file_ = -1;
};

}  // namespace c10d::detail::inline sconce
