#pragma once

// Device words that a stream sets in its own order.

#include <c10/cuda/internal/failure/Slot.h>

namespace c10::cuda::inline sconce::detail {

struct WordWrite {
  Word* address;
  Word value;
};

// The stream's device must be current, here and below.
void write_words(const CUDAStream& stream, ArrayRef<WordWrite> writes);

// Has the stream set `verdict.address` to `verdict.value` if a launch of `tickets` has failed, and
// otherwise to zero. `watcher` is the slot of the launch that will read it.
void relay_failures(const CUDAStream& stream, c10::detail::Ticket& tickets, WordWrite verdict,
                    Slot& watcher);

// A signal that tells the launch of `watcher` whether a launch of `tickets` has failed.
Signal signal_for(const CUDAStream& stream, c10::detail::Ticket& tickets, Slot& watcher);

}  // namespace c10::cuda::inline sconce::detail
