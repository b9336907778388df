#pragma once

// The threads behind parallel_for.

#include <c10/macros/Macros.h>

#include <functional>

namespace at::detail::inline sconce {

using TeamWork = std::function<void(int member, int members)>;

/// Whether the stacks fit the address space. OpenMP ends the process if a thread does not start.
bool has_room_for_team(int threads);

/// Runs `work` once for each of up to `threads` members, of which the caller is the first.
void run_team(int threads, const TeamWork& work);

}  // namespace at::detail::inline sconce
