#pragma once

#include <c10/macros/Macros.h>

#include <sys/mman.h>

#include <cstddef>

namespace at::detail::inline sconce {

/// Whether the process could map this much more, under `ulimit -v` and the like.
inline bool can_map(size_t bytes) {
  void* const trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

}  // namespace at::detail::inline sconce
