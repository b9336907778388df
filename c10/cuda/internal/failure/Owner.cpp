#include <c10/cuda/internal/failure/Owner.h>

#include <c10/cuda/CUDAFailureHooks.h>
#include <c10/cuda/internal/LaunchMemory.h>
#include <c10/cuda/internal/failure/Delivery.h>
#include <c10/util/Exception.h>
#include <c10/util/internal/PerThread.h>

#include <cstdio>
#include <cstdlib>

namespace c10::inline sconce::cuda {
namespace detail {
namespace {

constexpr unsigned kNeverRaised = 0;
constexpr unsigned kAlwaysRaised = 1;

SCONCE_THREAD_LOCAL FailureScope* innermost_scope;
SCONCE_THREAD_LOCAL OwnerLease* thread_lease;

void end_thread_lease(void* lease) {
  thread_lease = nullptr;
  current_owner_flag = &kNeverRaised;
  delete static_cast<OwnerLease*>(lease);
}

}  // namespace

SCONCE_THREAD_LOCAL const unsigned* current_owner_flag = &kNeverRaised;

Owner::Owner() noexcept : flag_(static_cast<unsigned*>(try_take_mapped_cell())) {}

Owner::~Owner() { give_back_mapped_cell(flag()); }

unsigned* Owner::flag() const noexcept {
  return mapped_memory_lost ? nullptr : flag_.load(std::memory_order_acquire);
}

Owner* Owner::current() noexcept {
  const OwnerLease* const lease = innermost_scope ? innermost_scope->lease_.get() : thread_lease;
  return lease != nullptr ? lease->owner.get() : nullptr;
}

Owner& Owner::for_launch() {
  Owner* owner = current();
  if (C10_LIKELY(owner != nullptr && owner->flag() == current_owner_flag)) return *owner;
  if (owner == nullptr) {
    thread_lease = new OwnerLease;
    c10::detail::at_thread_exit<end_thread_lease>(thread_lease);
    owner = thread_lease->owner.get();
  }
  if (owner->flag() == nullptr) {
    auto* const flag = static_cast<unsigned*>(take_mapped_cell());
    unsigned* absent = nullptr;
    if (!owner->flag_.compare_exchange_strong(absent, flag)) give_back_mapped_cell(flag);
  }
  refresh_thread_flag();
  return *owner;
}

void Owner::refresh_thread_flag() noexcept {
  const Owner* const owner = current();
  if (owner == nullptr) {
    current_owner_flag = &kNeverRaised;
  } else if (const unsigned* const flag = owner->flag()) {
    current_owner_flag = flag;
  } else {
    // Another thread may be about to give a shared owner its flag: the cold path keeps looking.
    current_owner_flag = owner->shared ? &kAlwaysRaised : &kNeverRaised;
  }
}

OwnerLease::~OwnerLease() {
  owner->ended = true;
  const unsigned* const flag = owner->flag();
  if (flag != nullptr && __atomic_load_n(flag, __ATOMIC_ACQUIRE) != 0) log_lost_failures();
}

}  // namespace detail

FailureScope::FailureScope() : lease_(std::make_shared<detail::OwnerLease>()) { enter(); }

FailureScope::FailureScope(Handle handle) : lease_(std::move(handle)) {
  TORCH_CHECK_VALUE(lease_, "a FailureScope cannot resume an empty handle");
  enter();
}

void FailureScope::enter() noexcept {
  outer_ = std::exchange(detail::innermost_scope, this);
  detail::Owner::refresh_thread_flag();
}

// Scopes held by interleaved requests may end in any order.
FailureScope::~FailureScope() {
  FailureScope** link = &detail::innermost_scope;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link != this) {
    std::fputs(
        "A FailureScope must end on the thread that began it. To move a request, pass its "
        "handle().\n",
        stderr);
    std::abort();
  }
  *link = outer_;
  detail::Owner::refresh_thread_flag();
}

FailureScope::Handle FailureScope::handle() const {
  lease_->owner->shared = true;
  detail::Owner::refresh_thread_flag();
  return lease_;
}

}  // namespace c10::inline sconce::cuda
