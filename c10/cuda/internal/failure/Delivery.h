#pragma once

// Who gets told of a failure, and when. All of this is off the path of a good launch.

#include <c10/cuda/internal/failure/Failure.h>

#include <vector>

namespace c10::inline sconce::cuda::detail {

class LaunchTicket;

// The exception for a host read of data that carries the failed `ticket`.
std::exception_ptr deliver_by_read(LaunchTicket& ticket);

// Frees the slot of a failed ticket that nothing carries, keeping the failure if its owner needs
// it.
void retire_failed_ticket(LaunchTicket& ticket);

// Warns of the failures that neither a read nor their owner can be given any more.
void log_lost_failures() noexcept;
// At exit: warns of every failure that is still waiting.
void log_undelivered_failures() noexcept;

std::vector<Failure> undelivered_failures();
std::vector<Failure> recently_delivered_failures();

}  // namespace c10::inline sconce::cuda::detail
