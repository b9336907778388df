#include <c10/cuda/internal/failure/FlaggedOwner.h>

#include <c10/cuda/detail/CUDAFailureHooks.h>
#include <c10/cuda/internal/failure/Delivery.h>
#include <c10/cuda/internal/launch/LaunchMemory.h>
#include <c10/util/Exception.h>
#include <c10/util/internal/PerThread.h>

#include <cstdio>
#include <cstdlib>

namespace c10::cuda::inline sconce {
namespace detail {
namespace {

constexpr unsigned kNeverRaised = 0;
constexpr unsigned kAlwaysRaised = 1;

SCONCE_THREAD_LOCAL FailureScope* innermost_scope;
SCONCE_THREAD_LOCAL FlaggedOwner* thread_owner;  // holds a reference

void end_thread_owner(void* /*owner*/) {
  auto owner = intrusive_ptr<FlaggedOwner>::reclaim(std::exchange(thread_owner, nullptr));
  FlaggedOwner::refresh_current();
  abandon(std::move(owner));
}

c10::detail::Owner& make_thread_owner() {
  thread_owner = new FlaggedOwner(FlaggedOwner::Thread);
  c10::detail::at_thread_exit<end_thread_owner>(thread_owner);
  FlaggedOwner::refresh_current();
  return *thread_owner;
}

[[gnu::constructor(101)]] void register_owners() {
  c10::detail::Owner::make_for_thread = make_thread_owner;
}

}  // namespace

SCONCE_THREAD_LOCAL const unsigned* current_owner_flag = &kNeverRaised;

FlaggedOwner::FlaggedOwner(Kind its_kind) noexcept
    : kind(its_kind), flag_(static_cast<unsigned*>(try_take_mapped_cell())) {}

FlaggedOwner::~FlaggedOwner() { give_back_mapped_cell(flag()); }

unsigned* FlaggedOwner::flag() const noexcept {
  return mapped_memory_lost ? nullptr : flag_.load(std::memory_order_acquire);
}

bool FlaggedOwner::is_flagged() const noexcept {
  return flag() != nullptr && __atomic_load_n(flag(), __ATOMIC_ACQUIRE) != 0;
}

void FlaggedOwner::alert() noexcept {
  if (flag() != nullptr) __atomic_store_n(flag(), 1, __ATOMIC_RELAXED);
}

bool FlaggedOwner::is_in_scope() noexcept { return innermost_scope != nullptr; }

FlaggedOwner& FlaggedOwner::for_launch() {
  auto& owner = static_cast<FlaggedOwner&>(get());
  if (C10_LIKELY(owner.flag() == current_owner_flag)) return owner;
  if (owner.flag() == nullptr) {
    auto* const flag = static_cast<unsigned*>(take_mapped_cell());
    unsigned* absent = nullptr;
    if (!owner.flag_.compare_exchange_strong(absent, flag)) give_back_mapped_cell(flag);
  }
  refresh_current();
  return owner;
}

void FlaggedOwner::refresh_current() noexcept {
  FlaggedOwner* const owner = innermost_scope ? innermost_scope->lease_->owner.get() : thread_owner;
  set_current(owner);
  if (owner == nullptr) {
    current_owner_flag = &kNeverRaised;
  } else if (const unsigned* const flag = owner->flag()) {
    current_owner_flag = flag;
  } else {
    // Another thread may be about to give a shared owner its flag: the cold path keeps looking.
    current_owner_flag = owner->shared ? &kAlwaysRaised : &kNeverRaised;
  }
}

OwnerLease::~OwnerLease() { end(*owner); }

}  // namespace detail

FailureScope::FailureScope() : lease_(std::make_shared<detail::OwnerLease>()) { enter(); }

FailureScope::FailureScope(Handle handle) : lease_(std::move(handle)) {
  TORCH_CHECK_VALUE(lease_, "a FailureScope cannot resume an empty handle");
  enter();
}

void FailureScope::enter() noexcept {
  outer_ = std::exchange(detail::innermost_scope, this);
  detail::FlaggedOwner::refresh_current();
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
  detail::FlaggedOwner::refresh_current();
}

FailureScope::Handle FailureScope::handle() const {
  lease_->owner->shared = true;
  detail::FlaggedOwner::refresh_current();
  return lease_;
}

}  // namespace c10::cuda::inline sconce
