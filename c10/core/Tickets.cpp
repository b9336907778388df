#include <c10/core/Tickets.h>

namespace c10::inline sconce::detail {

SCONCE_THREAD_LOCAL uint32_t ticket_attention;

// Nothing issues tickets yet, so no storage holds one.
void TicketSet::clear() noexcept { list_.store(nullptr); }
void pass_tickets(ArrayRef<StorageImpl*>, ArrayRef<WrittenStorage>, bool) noexcept {}
void throw_if_failed(StorageImpl&) {}

}  // namespace c10::inline sconce::detail
