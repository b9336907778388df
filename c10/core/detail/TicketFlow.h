#pragma once

// How an op passes tickets from what it reads to what it writes. See docs/architecture.md.

#include <c10/core/TensorImpl.h>

#include <utility>

namespace c10::detail::inline sconce {

/// What an op does with its arguments. The masks have a bit for each.
struct ArgumentRoles {
  uint64_t written = 0;
  uint64_t unread = 0;
  bool indexes = false;  ///< Indices choose the elements of the first that it reads or writes.
  bool foreign = false;  ///< A user's code, whose writes cannot be withheld.
  bool on_host = true;   ///< That code runs on the host, where it can keep a pointer for later.
};

struct ArgumentTensor {
  const TensorImpl* tensor;
  uint64_t bit;
};
using ArgumentTensors = SmallVector<ArgumentTensor, 8>;

/// The reasons for this thread's ops to pass tickets. Usually none.
enum Attention : uint32_t {
  kOpHasTicket = 1,
  kCapturing = 2,
  kOwnerHasSuspects = 4,
  kInFailureChain = 8,
  kOperandsHaveTickets = 16,  ///< Added once for each such op in progress.
};
C10_API extern SCONCE_THREAD_LOCAL uint32_t ticket_attention;

inline bool needs_ticket_flow() noexcept {
#ifdef SCONCE_UNCHECKED
  return false;
#else
  return ticket_attention != 0;
#endif
}

class TicketFlow;
C10_API extern SCONCE_THREAD_LOCAL TicketFlow* innermost_flow;

/// Lasts as long as an op. If needs_ticket_flow() as the op ends, call finish(); if it throws,
/// abandon().
class C10_API TicketFlow {
 public:
  using ListTensors = void (*)(const void* arguments, ArgumentTensors& tensors);

#ifdef SCONCE_UNCHECKED
  TicketFlow(const ArgumentRoles& roles, bool /*has_tickets*/, const void* /*arguments*/,
             ListTensors /*list*/) noexcept
      : roles_(roles) {}
#else
  TicketFlow(const ArgumentRoles& roles, bool has_tickets, const void* arguments,
             ListTensors list) noexcept
      : roles_(roles),
        arguments_(arguments),
        list_(list),
        outer_(std::exchange(innermost_flow, this)),
        attention_(has_tickets ? uint32_t{kOperandsHaveTickets} : 0) {
    ticket_attention += attention_;
    if (C10_UNLIKELY(roles.foreign)) enter_foreign_op();
  }
  ~TicketFlow() {
    ticket_attention -= attention_;
    innermost_flow = outer_;
  }
#endif
  TicketFlow(const TicketFlow&) = delete;
  TicketFlow& operator=(const TicketFlow&) = delete;

  /// A result that is no tensor can carry no ticket, so the inputs' failure is thrown instead.
  void finish(ArrayRef<const TensorImpl*> results, bool returns_plain_value);
  /// For an op that threw, and may have written a part of its outputs.
  void abandon() noexcept;

  /// The usual finish(): the op launched something that can assert, and made one tensor of settled
  /// ones. False, with nothing done, in any other case.
  bool finish_with_new(const TensorImpl& result) noexcept;

  /// Whether a pointer to `storage` that is taken now may be used after the op.
  bool may_keep_pointer_to(StorageImpl& storage) const noexcept {
    return roles_.foreign && roles_.on_host && !storage.tickets().was_allocated_by(foreign_op_);
  }

 private:
  friend class OpAccesses;

  void enter_foreign_op() noexcept;

  const ArgumentRoles& roles_;
  const void* arguments_ = nullptr;
  ListTensors list_ = nullptr;
  TicketFlow* outer_ = nullptr;
  uint64_t foreign_op_ = 0;
  uint64_t touched_ = 0;   // the arguments that a kernel has been about to write...
  uint64_t withheld_ = 0;  // ...and those that it leaves alone if an operand has failed
  uint32_t attention_ = 0;
  bool reads_are_in_op_ticket_ = false;
};

/// Whether a write can go wrong by itself, as one with a bad index does.
enum class CanFail : bool { No, Yes };

C10_API bool begin_write_slowly(const TensorImpl& target, CanFail can_fail);

/// Call it before a kernel writes a tensor that it did not allocate. True if the write must be
/// withheld on a failure: then the launch names the target in LaunchConfig::withheld or, on the
/// host, follows throw_if_withheld(). A write without this call fails the region that it covers.
inline bool begin_write([[maybe_unused]] const TensorImpl& target,
                        [[maybe_unused]] CanFail can_fail = CanFail::No) {
#ifdef SCONCE_UNCHECKED
  return false;
#else
  return (ticket_attention != 0 || can_fail == CanFail::Yes) &&
         begin_write_slowly(target, can_fail);
#endif
}

C10_API void throw_if_withheld(const TensorImpl& target);

}  // namespace c10::detail::inline sconce
