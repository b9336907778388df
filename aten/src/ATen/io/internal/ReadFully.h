#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstdint>

namespace at::inline sconce::io {

/// As pread(), but it gives fewer bytes than `size` only where the file ends.
inline int64_t read_fully(int descriptor, int64_t offset, int64_t size, void* destination) {
  int64_t done = 0;
  while (done < size) {
    const ssize_t count =
        ::pread(descriptor, static_cast<char*>(destination) + done, size - done, offset + done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return -1;
    if (count > 0) done += count;
  }
  return done;
}

}  // namespace at::inline sconce::io
