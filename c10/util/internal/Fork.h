#pragma once

#include <c10/macros/Macros.h>

namespace c10::detail::inline sconce {

/// How many fork() calls lie between the process that loaded Sconce and this one. State that does
/// not survive a fork remembers the value under which it was made.
C10_API uint32_t fork_generation() noexcept;

}  // namespace c10::detail::inline sconce
