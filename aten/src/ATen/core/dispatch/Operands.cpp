#include <ATen/core/dispatch/Operands.h>

#include <c10/core/internal/failure/Ticket.h>

namespace c10::inline sconce::detail {

void TicketFlow::add_input(const at::Tensor& tensor) {
  StorageImpl* storage = tensor.storage().unsafeGetStorageImpl();
  if (storage == nullptr) return;
  const bool unread = (unread_arguments_ & argument_bit_) != 0;
  if (!unread) read_.push_back(storage);
  if ((written_arguments_ & argument_bit_) == 0) return;
  const bool whole = tensor.nbytes() == storage->nbytes() && tensor.is_non_overlapping_and_dense();
  written_.push_back({storage, unread && whole});
}

void TicketFlow::add_output(const at::Tensor& tensor) {
  StorageImpl* storage = tensor.storage().unsafeGetStorageImpl();
  const auto same = [&](const WrittenStorage& other) { return other.storage == storage; };
  const bool is_view = std::find(read_.begin(), read_.end(), storage) != read_.end();
  if (storage == nullptr || is_view || std::any_of(written_.begin(), written_.end(), same)) return;
  // Not an overwrite: a user's op may return a tensor that it keeps, with tickets of its own.
  written_.push_back({.storage = storage, .overwritten = false, .result = true});
}

void TicketFlow::pass(bool outermost, bool completed) {
  for (WrittenStorage& output : written_) {
    output.overwritten &=
        completed && std::find(read_.begin(), read_.end(), output.storage) == read_.end();
  }
  pass_tickets(read_, written_, outermost);
  if (!outermost || !returns_plain_value_ || !written_.empty()) return;
  for (StorageImpl* storage : read_) throw_if_failed(*storage);
}

bool TicketFlow::pass_to_new_result(const at::Tensor& result) noexcept {
  const Storage& storage = result.storage();
  return storage.use_count() == 1 && result.use_count() == 1 &&
         move_op_ticket_to(storage.unsafeGetStorageImpl()->tickets());
}

}  // namespace c10::inline sconce::detail
