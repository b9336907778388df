#pragma once

// What a device's back end needs of the op in progress.

#include <c10/core/detail/TicketFlow.h>
#include <c10/core/internal/failure/Marks.h>

namespace c10::detail::inline sconce {

struct StorageRead {
  StorageImpl* storage;
  Reading reading;
};

struct StorageWrite {
  StorageImpl* storage;
  Writing writing;
};

/// Whether a user's kernel may read or write it: it is exposed, and on a device or pinned.
bool is_open_to_kernels(StorageImpl& storage) noexcept;

/// Adds what the current owner inherits by a read, with `suspects` if it is open to kernels.
void inherit(const StorageRead& read, const TicketRef& suspects, TicketMerge& inherited) noexcept;
/// Those of the current owner.
TicketRef current_suspects() noexcept;

/// Gives `ticket` to whatever the op in progress writes from now on.
void attach_to_current_op(TicketRef ticket) noexcept;

/// The launches of which any, by failing, withholds the write that the op in progress has begun.
TicketRef withholding_tickets(StorageImpl& target) noexcept;

/// The launches of which any, by failing, fails what the op in progress reads, or its FailureChain.
TicketRef operand_tickets();

/// Sees every op of a thread that is capturing a graph.
class OpObserver {
 public:
  /// Whether work on `device` is being recorded instead of run.
  virtual bool records(Device device) noexcept = 0;
  /// While it records: whether each replay gives `storage` new contents.
  virtual bool remakes(StorageImpl& storage) noexcept = 0;
  /// Returns true if the op was recorded, so that no data has moved yet.
  virtual bool observe(ArrayRef<StorageRead> reads, ArrayRef<StorageWrite> writes,
                       bool outermost) noexcept = 0;

 protected:
  ~OpObserver() = default;
};

void set_op_observer(OpObserver* observer) noexcept;
bool is_capturing_on(Device device) noexcept;

}  // namespace c10::detail::inline sconce
