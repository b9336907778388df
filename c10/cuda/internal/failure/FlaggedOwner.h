#pragma once

#include <c10/core/internal/failure/Owner.h>
#include <c10/cuda/CUDADeviceAssertionHost.h>

#include <atomic>

namespace c10::cuda::inline sconce::detail {

// An owner with a flag in mapped memory, which its failing kernels raise. Its slots keep it alive.
class FlaggedOwner final : public c10::detail::Owner {
 public:
  enum Kind : uint8_t { Scope, Thread };

  explicit FlaggedOwner(Kind its_kind) noexcept;
  ~FlaggedOwner() override;

  static FlaggedOwner* current() noexcept { return static_cast<FlaggedOwner*>(Owner::current()); }
  static bool is_in_scope() noexcept;
  // The current owner, with a flag that this thread's checks see.
  static FlaggedOwner& for_launch();
  // Makes current the owner of this thread's innermost scope, or else the thread's own.
  static void refresh_current() noexcept;

  // Null until mapped memory exists.
  unsigned* flag() const noexcept;
  bool is_flagged() const noexcept;
  void alert() noexcept override;

  const Kind kind;
  std::atomic<bool> shared = false;  // a handle exists, so another thread may launch for it
  std::atomic<uint64_t> pools = 0;   // the SlotPool::bit() of each that it has taken a slot from

 private:
  std::atomic<unsigned*> flag_;
};

// Ends its owner when the last scope or handle goes.
class OwnerLease {
 public:
  OwnerLease() = default;
  OwnerLease(const OwnerLease&) = delete;
  OwnerLease& operator=(const OwnerLease&) = delete;
  ~OwnerLease();

  const intrusive_ptr<FlaggedOwner> owner = make_intrusive<FlaggedOwner>(FlaggedOwner::Scope);
};

}  // namespace c10::cuda::inline sconce::detail
