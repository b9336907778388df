#pragma once

// The minizip of Debian 12 ignores a member's 64-bit sizes and offset, so they are read here.

#include <ATen/io/internal/File.h>

#include <optional>

namespace at::inline sconce::io {

struct Zip64Member {
  uint64_t size, compressed_size;
  uint64_t start;  ///< Of its bytes in the file
};

/// The member whose entry in the directory starts at `entry`, if that has a 64-bit field.
std::optional<Zip64Member> read_zip64_member(const InputFile& file, uint64_t entry);

}  // namespace at::inline sconce::io
