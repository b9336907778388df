#pragma once

#include <c10/macros/Macros.h>

#include <cstddef>

namespace c10::detail::inline sconce {

/// The base of the two objects that every result needs. A thread keeps a few of their blocks,
/// because malloc and free would be a quarter of a small op's time.
struct C10_API Recycled {
  static constexpr size_t kBlockBytes = 176;

  static void* operator new(size_t bytes);
  static void operator delete(void* block) noexcept;
};

}  // namespace c10::detail::inline sconce
