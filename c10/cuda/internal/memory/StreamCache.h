#pragma once

#include <c10/cuda/CUDAStream.h>

namespace c10::cuda::inline sconce::detail {

// Returns to the driver what is cached for `stream`, whose memory no graph may have used.
C10_API void release_memory_cached_for(CUDAStream stream) noexcept;

// For work that is done once, needs much memory, and waits for the current stream in any case.
// Meanwhile this thread returns the stream's free segments to the driver before it asks for a large
// one, and again at the end if it has asked.
class C10_API PassingMemory {
 public:
  explicit PassingMemory(size_t large_bytes);
  PassingMemory(const PassingMemory&) = delete;
  PassingMemory& operator=(const PassingMemory&) = delete;
  ~PassingMemory();

  // For the allocator, before it asks. False outside such work, and for a small request.
  static bool note_growth(size_t bytes) noexcept;

 private:
  CUDAStream stream_;
  size_t large_bytes_;
  PassingMemory* outer_;
  bool has_grown_ = false;
};

}  // namespace c10::cuda::inline sconce::detail
