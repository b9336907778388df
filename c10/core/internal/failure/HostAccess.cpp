// Where data leaves Sconce: by a read on the host, or through a raw pointer.

#include <c10/core/internal/failure/Flow.h>
#include <c10/core/internal/failure/Owner.h>

namespace c10::inline sconce::detail {
namespace {

TicketRef tickets_of(StorageImpl& storage, const Reading& reading) {
  if (storage.tickets().empty()) return nullptr;
  TicketMerge merge;
  Marks(storage).read(reading, merge);
  return merge.finish();
}

void expose_region(StorageImpl& storage, const Region& region) {
  TicketRef unsettled = tickets_of(storage, {region, innermost_flow == nullptr});
  // What an op does with the pointer shows in its results.
  if (innermost_flow != nullptr) {
    if (unsettled && !is_capturing_on(storage.device())) attach_to_current_op(std::move(unsettled));
    return;
  }
  // In a graph nothing is read until a replay, by when the data may have been replaced.
  if (unsettled && !is_capturing_on(storage.device())) {
    if (std::uncaught_exceptions() == 0) throw_if_failed(unsettled);
    Owner::get().suspect(unsettled);
  }
  const bool may_follow_a_launch = storage.tickets().was_allocated_after(0);
  if (storage.tickets().expose() && may_follow_a_launch && !storage.device().is_cpu()) {
    Owner::get().note_exposure(storage);
  }
}

}  // namespace

void throw_if_failed(const TensorImpl& tensor) {
  throw_if_failed(tickets_of(*tensor.storage().unsafeGetStorageImpl(), {Region(tensor)}));
}

void wait_for_tickets(const TensorImpl& tensor) {
  const TicketRef unsettled =
      tickets_of(*tensor.storage().unsafeGetStorageImpl(), {Region(tensor)});
  if (!unsettled || is_capturing_on(tensor.device())) return;
  unsettled->for_each_launch([](const Ticket& launch) {
    if (launch.outcome() == Ticket::Outcome::Pending) launch.wait();
  });
}

void expose(const TensorImpl& tensor) {
  expose_region(*tensor.storage().unsafeGetStorageImpl(), Region(tensor));
}

void expose(StorageImpl& storage) { expose_region(storage, Region::everything()); }

}  // namespace c10::inline sconce::detail
