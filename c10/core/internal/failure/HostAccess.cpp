// Where data leaves Sconce: by a read on the host, or through a raw pointer.

#include <c10/core/internal/failure/Flow.h>
#include <c10/core/internal/failure/Owner.h>

namespace c10::detail::inline sconce {
namespace {

TicketRef tickets_of(const StorageRead& read, const TicketRef& suspects) {
  if (read.storage->tickets().empty() && !suspects) return nullptr;
  TicketMerge merge;
  inherit(read, suspects, merge);
  return merge.finish();
}

TicketRef tickets_of(const TensorImpl& tensor) {
  return tickets_of({tensor.storage().unsafeGetStorageImpl(), {Region(tensor)}},
                    current_suspects());
}

void expose_region(StorageImpl& storage, const Region& region) {
  const TicketFlow* const op = innermost_flow;
  const auto way = op == nullptr ? Reading::Way::Whole : Reading::Way::Update;
  TicketRef unsettled = tickets_of({&storage, {region, way}}, nullptr);
  // In a graph nothing is read until a replay, by when the data may have been replaced.
  if (unsettled && !is_capturing_on(storage.device())) {
    if (op != nullptr) {
      attach_to_current_op(std::move(unsettled));
    } else {
      if (std::uncaught_exceptions() == 0) throw_if_failed(unsettled);
      Owner::get().suspect(unsettled);
    }
  }
  if (op != nullptr && !op->may_keep_pointer_to(storage)) return;
  const bool may_follow_a_launch = storage.tickets().was_allocated_after(0);
  if (storage.tickets().expose() && may_follow_a_launch && is_open_to_kernels(storage)) {
    Owner::get().note_exposure(storage);
  }
}

}  // namespace

void throw_if_failed(const TensorImpl& tensor) { throw_if_failed(tickets_of(tensor)); }

void wait_and_throw_if_failed(const TensorImpl& tensor) {
  const TicketRef unsettled = tickets_of(tensor);
  if (!unsettled || is_capturing_on(tensor.device())) return;
  unsettled->for_each_launch([](const Ticket& launch) {
    if (launch.outcome() == Ticket::Outcome::Pending) launch.wait();
  });
  throw_if_failed(unsettled);
}

void expose(const TensorImpl& tensor) {
  expose_region(*tensor.storage().unsafeGetStorageImpl(), Region(tensor));
}

void expose(StorageImpl& storage) { expose_region(storage, Region::everything()); }

}  // namespace c10::detail::inline sconce
