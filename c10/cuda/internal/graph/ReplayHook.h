#pragma once

#include <c10/cuda/CUDAStream.h>
#include <c10/util/CallSite.h>

#include <functional>
#include <memory>

namespace c10::cuda::inline sconce::detail {

// For captured calls whose host has a part in each replay.
class ReplayHook {
 public:
  virtual ~ReplayHook() = default;

  // Calls `launch`, which queues the graph on `stream`, or throws.
  virtual void around_replay(const CUDAStream& stream, int64_t calls, CallSite site,
                             const std::function<void()>& launch) = 0;
};

// This thread must be capturing.
C10_API uint64_t own_capture_id();
// Counts a call of the graph that this thread is capturing, which holds the hook from now on.
C10_API void add_hooked_call(std::shared_ptr<ReplayHook> hook);

}  // namespace c10::cuda::inline sconce::detail
