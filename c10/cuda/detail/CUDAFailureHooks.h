#pragma once

// What the checks and the synchronising calls need of the launch registry.

#include <c10/macros/Macros.h>
#include <c10/util/SmallVector.h>

#include <cstdint>
#include <string>

namespace c10::cuda::inline sconce {
class CUDAStream;
}

namespace c10::cuda::inline sconce::detail {

// Never null: it points to a constant until the owner has a flag in mapped memory.
C10_API extern SCONCE_THREAD_LOCAL const unsigned* current_owner_flag;

// Not zero if a launch of the current owner may have failed.
C10_ALWAYS_INLINE unsigned owner_flag() noexcept {
  return __atomic_load_n(current_owner_flag, __ATOMIC_RELAXED);
}

// Throws the current owner's earliest undelivered failure. Returns if there is none, and inside an
// op, a capture or unwinding, where it leaves the failure for later.
[[gnu::cold]] C10_API void deliver_owner_failure();

// For a blocking copy to the host: throws a failure of the current owner that no tensor carries,
// such as one in a user's kernel, since no read would ever deliver it.
C10_API void deliver_uncarried_failure();

// The same for a query that has found work done, after which the caller may read pinned memory.
void deliver_after_query();

// For device_synchronize(): outside any scope, throws a failure of a thread that has ended.
void deliver_abandoned_failure();

// The launches that may have been running when the context was lost. Makes no driver call.
C10_API std::string describe_running_launches(int device);

// Whether any thread is between CUDAGraph's capture_begin and capture_end.
C10_API bool capture_in_progress() noexcept;

// Throws if another thread's CUDAGraph is capturing the stream.
void check_not_captured_by_others(const CUDAStream& stream);

// For work that is no launch. True if it will go into this thread's CUDAGraph; throws for any
// other.
C10_API bool check_work_on(const CUDAStream& stream);

class Lane;

// Brackets a wait for a stream, or for a whole device, which proves that earlier launches ended.
class C10_API StreamWait {
 public:
  StreamWait() = default;
  explicit StreamWait(const CUDAStream& stream);
  explicit StreamWait(int device);

  void finished() const noexcept;

 private:
  struct Mark {
    Lane* lane;
    uint64_t id;
  };

  SmallVector<Mark, 1> marks_;
};

}  // namespace c10::cuda::inline sconce::detail
