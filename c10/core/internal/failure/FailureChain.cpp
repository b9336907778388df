#include <c10/core/internal/failure/FailureChain.h>

#include <c10/core/internal/failure/Flow.h>
#include <c10/core/internal/failure/Owner.h>

#include <algorithm>

namespace c10::detail::inline sconce {
namespace {

SCONCE_THREAD_LOCAL FailureChain* innermost_chain;

}  // namespace

FailureChain::FailureChain(ArrayRef<const StorageImpl*> state) noexcept
    : state_(state), outer_(std::exchange(innermost_chain, this)) {
  ticket_attention |= kInFailureChain;
}

FailureChain::~FailureChain() {
  if (ticket_ && !state_.empty()) announce_to_owner();
  innermost_chain = outer_;
  if (outer_ == nullptr) {
    ticket_attention &= ~kInFailureChain;
  } else {
    outer_->add(std::move(ticket_));
  }
}

// As for a hold: an owner that may have lost a write is told at its next read of anything.
void FailureChain::announce_to_owner() const noexcept {
  Owner& owner = Owner::get();
  ticket_->for_each_launch([&](Ticket& launch) {
    if (!owner.await(launch)) owner.suspect(TicketRef::reclaim_copy(&launch));
  });
}

void FailureChain::start_from(const TensorImpl& input) noexcept {
  TicketMerge merge;
  inherit({input.storage().unsafeGetStorageImpl(), {Region(input)}}, current_suspects(), merge);
  add(merge.finish());
}

void FailureChain::end_in(const TensorImpl& result) const noexcept {
  if (ticket_) Marks(*result.storage().unsafeGetStorageImpl()).fail_with(ticket_);
}

FailureChain* FailureChain::current() noexcept { return innermost_chain; }

const FailureChain* FailureChain::guarding(const StorageImpl& storage) noexcept {
  const FailureChain* const chain = innermost_chain;
  return chain != nullptr && std::ranges::binary_search(chain->state_, &storage) ? chain : nullptr;
}

bool FailureChain::answers_for(const StorageImpl& storage, const Writing& writing) noexcept {
  return writing.way == Writing::Way::Withheld && guarding(storage) != nullptr;
}

void FailureChain::add(TicketRef ticket) noexcept {
  if (ticket) ticket_ = merged(std::move(ticket_), std::move(ticket));
}

}  // namespace c10::detail::inline sconce
