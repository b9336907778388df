#pragma once

// What a device's back end needs of the op in progress.

#include <c10/core/detail/TicketFlow.h>
#include <c10/core/internal/failure/Marks.h>

#include <optional>

namespace c10::inline sconce::detail {

struct StorageRead {
  StorageImpl* storage;
  Reading reading;
};

struct StorageWrite {
  StorageImpl* storage;
  Writing writing;
};

/// Adds what the current owner inherits by a read. Foreign work may have written any exposed
/// memory of a device, so that brings `suspects` too.
void inherit(const StorageRead& read, const TicketRef& suspects, TicketMerge& inherited) noexcept;
/// Those of the current owner.
TicketRef current_suspects() noexcept;

/// Gives `ticket` to whatever the op in progress writes from now on.
void attach_to_current_op(TicketRef ticket) noexcept;

/// The launches of which any, by failing, withholds the write that the op in progress has begun.
TicketRef withholding_tickets(StorageImpl& target) noexcept;

/// Sees every op of a thread that is capturing a graph.
class OpObserver {
 public:
  /// If work on `device` is being recorded instead of run, the ticket_clock when that began.
  virtual std::optional<uint64_t> recording_since(Device device) noexcept = 0;
  /// Returns true if the op was recorded, so that no data has moved yet.
  virtual bool observe(ArrayRef<StorageRead> reads, ArrayRef<StorageWrite> writes,
                       bool outermost) noexcept = 0;

 protected:
  ~OpObserver() = default;
};

void set_op_observer(OpObserver* observer) noexcept;
bool is_capturing_on(Device device) noexcept;

}  // namespace c10::inline sconce::detail
