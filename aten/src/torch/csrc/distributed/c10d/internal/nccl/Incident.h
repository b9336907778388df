#pragma once

#include <ATen/math/Handshake.h>
#include <c10/util/ArrayRef.h>

#include <string>

namespace c10d::detail::inline sconce {

// Failed tensors outlive their group, so why it broke is kept apart, under a number of its own.
int64_t new_group_number();
/// Only the first counts.
void record_incident(int64_t group, std::string cause);
/// The device may be the first to know, so this waits a little for the watchdog's account.
std::string cause_of_incident(int64_t group);

/// "allreduce of 1024 Float by sum"
std::string describe_call(const at::math::Signature& call);

/// A FailureText's `describe` for a Handshake::Verdict. The one note is the group's number.
std::string describe_verdict(c10::IntArrayRef values, c10::IntArrayRef notes);

}  // namespace c10d::detail::inline sconce
