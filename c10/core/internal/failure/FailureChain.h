#pragma once

#include <c10/core/TensorImpl.h>
#include <c10/core/internal/failure/Marks.h>

namespace c10::detail::inline sconce {

/// Makes this thread's ops stop at a failure as they would on the CPU, as far as some state can
/// tell: once any has failed, every later write to that state is withheld, whole or not.
class C10_API FailureChain {
 public:
  /// `state` is sorted, and outlives the chain.
  explicit FailureChain(ArrayRef<const StorageImpl*> state) noexcept;
  FailureChain(const FailureChain&) = delete;
  FailureChain& operator=(const FailureChain&) = delete;
  ~FailureChain();

  /// An input that has failed counts as an earlier op.
  void start_from(const TensorImpl& input) noexcept;
  /// Lets a result that no other tensor views fail with any of the ops.
  void end_in(const TensorImpl& result) const noexcept;

  static FailureChain* current() noexcept;
  /// The current chain if `storage` is its state, or else null.
  static const FailureChain* guarding(const StorageImpl& storage) noexcept;

  /// Whether a write to `storage` needs no mark: the chain tells its owner, so nobody need
  /// meet a hold on the state.
  static bool answers_for(const StorageImpl& storage, const Writing& writing) noexcept;

  void add(TicketRef ticket) noexcept;
  const TicketRef& ticket() const noexcept { return ticket_; }

 private:
  void announce_to_owner() const noexcept;

  ArrayRef<const StorageImpl*> state_;
  FailureChain* outer_;
  TicketRef ticket_;
};

}  // namespace c10::detail::inline sconce
