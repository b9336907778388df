#pragma once

#include <ATen/io/internal/File.h>

#include <sys/mman.h>
#include <unistd.h>

/// The path of a file that holds `bytes`, until the next call.
inline std::string memory_file(std::string_view bytes) {
  static const int memory = memfd_create("input", 0);
  TORCH_CHECK(ftruncate(memory, 0) == 0 &&
              pwrite(memory, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return at::io::path_of_descriptor(memory);
}
