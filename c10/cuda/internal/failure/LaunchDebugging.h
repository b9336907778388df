#pragma once

// What a launch does only when a setting asks for it. `ticket` may be null.

#include <c10/macros/Macros.h>

namespace c10::cuda::inline sconce::detail {

class Lane;
class Slot;

SCONCE_COLD void keep_stack_trace(Lane& lane, uint64_t id, Slot* slot);

// Waits for the launch just made, and throws its fault or its failed assertion.
SCONCE_COLD void wait_and_check(Lane& lane, Slot* slot);

}  // namespace c10::cuda::inline sconce::detail
