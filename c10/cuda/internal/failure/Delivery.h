#pragma once

// Who gets told of a failure, and when. All of this is off the path of a good launch.

#include <c10/cuda/internal/failure/Slot.h>

#include <vector>

namespace c10::cuda::inline sconce::detail {

// The exception for a host read of data that carries the ticket of this failed slot.
std::exception_ptr deliver_by_read(Slot& slot);

// Clears a failed slot that nothing carries, keeping the failure if its owner needs it.
void retire_failed_slot(Slot& slot);

// For the owner of a thread that ends.
void abandon(intrusive_ptr<FlaggedOwner> owner) noexcept;
// For any other. Warns of the failures that nobody can be given any more.
void end(FlaggedOwner& owner) noexcept;
// At exit: warns of every failure that is still waiting.
void log_undelivered_failures() noexcept;

std::vector<Failure> undelivered_failures();
std::vector<Failure> recently_delivered_failures();

}  // namespace c10::cuda::inline sconce::detail
