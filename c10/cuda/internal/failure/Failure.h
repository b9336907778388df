#pragma once

#include <c10/cuda/internal/launch/Lane.h>
#include <c10/util/SmallVector.h>

#include <exception>

namespace c10::cuda::inline sconce::detail {

// A copy of all that is known about a failed launch.
struct Failure {
  AssertionRecord record;
  LaunchInfo launch;
  std::optional<LaunchInfo> replay;  // set if the launch is part of a graph
  const Lane* lane;
  uint64_t id;
  decltype(FailureText::describe) describe;
  DimVector notes;
  std::string stack_trace;
  std::vector<int64_t> rows;

  // These may read an assertion's text from the device, so hold no lock around them.
  std::string message() const;
  std::exception_ptr exception() const;
  DeviceAssertionData data(bool delivered) const;
};

CUDAKernelLaunchInfo public_info(const Lane& lane, uint64_t id, const LaunchInfo& info,
                                 std::string stack_trace);

}  // namespace c10::cuda::inline sconce::detail
