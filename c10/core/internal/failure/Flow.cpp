#include <c10/core/internal/failure/Flow.h>

#include <c10/core/detail/DeviceBackend.h>
#include <c10/core/internal/failure/FailureChain.h>
#include <c10/core/internal/failure/Owner.h>

#include <algorithm>

namespace c10::detail::inline sconce {

SCONCE_THREAD_LOCAL uint32_t ticket_attention;
SCONCE_THREAD_LOCAL TicketFlow* innermost_flow;
SCONCE_THREAD_LOCAL uint64_t foreign_op_count;
alignas(64) constinit std::atomic<uint64_t> ticket_clock = 0;

namespace {

SCONCE_THREAD_LOCAL Ticket* op_ticket;  // holds a reference
SCONCE_THREAD_LOCAL OpObserver* op_observer;

TicketRef take_op_ticket() noexcept {
  ticket_attention &= ~kOpHasTicket;
  return TicketRef::reclaim(std::exchange(op_ticket, nullptr));
}

StorageImpl* storage_of(const TensorImpl& tensor) {
  return tensor.storage().unsafeGetStorageImpl();
}

}  // namespace

// An op's arguments, as reads and writes of storages.
class OpAccesses {
 public:
  explicit OpAccesses(TicketFlow& flow) : flow_(flow), roles_(flow.roles_) {
    flow.list_(flow.arguments_, tensors_);
  }

  static bool begin_write(const TensorImpl& target, CanFail can_fail);
  static void attach_reads(const FailureChain* chain);
  void end(ArrayRef<const TensorImpl*> results, bool completed, bool returns_plain_value);

 private:
  // The bits of the arguments that view `storage`.
  uint64_t arguments_in(const StorageImpl* storage) const {
    uint64_t bits = 0;
    for (const auto& [tensor, bit] : tensors_) bits |= storage_of(*tensor) == storage ? bit : 0;
    return bits;
  }

  SmallVector<StorageRead, 4> reads() const;
  SmallVector<StorageWrite, 2> writes(ArrayRef<const TensorImpl*> results, bool completed) const;
  static TicketRef inherited_by(ArrayRef<StorageRead> reads, TicketRef own);

  TicketFlow& flow_;
  const ArgumentRoles& roles_;
  ArgumentTensors tensors_;
};

SmallVector<StorageRead, 4> OpAccesses::reads() const {
  using enum Reading::Way;
  SmallVector<StorageRead, 4> reads;
  for (const auto& [tensor, bit] : tensors_) {
    if ((roles_.unread & bit) != 0) continue;
    const auto way = (roles_.written & bit) != 0  ? Update
                     : roles_.indexes && bit == 1 ? Lookup
                                                  : Whole;
    reads.push_back({storage_of(*tensor), {Region(*tensor), way}});
  }
  return reads;
}

SmallVector<StorageWrite, 2> OpAccesses::writes(ArrayRef<const TensorImpl*> results,
                                                bool completed) const {
  using enum Writing::Way;
  // The exception tells the caller, as a read would have, so no hold is left.
  const uint64_t landed = roles_.foreign ? 0 : flow_.touched_ & ~flow_.withheld_;
  const uint64_t written = completed ? roles_.written : landed;
  SmallVector<StorageWrite, 2> writes;
  for (const auto& [tensor, bit] : tensors_) {
    if ((written & bit) == 0) continue;
    const auto way = roles_.foreign ? Foreign : (flow_.withheld_ & bit) != 0 ? Withheld : Landed;
    const bool replaces = completed && (roles_.unread & bit) != 0;
    const bool indexed = roles_.indexes && (roles_.unread & bit) == 0;
    writes.push_back({storage_of(*tensor), {way, Region(*tensor), replaces, indexed}});
  }
  for (const TensorImpl* result : results) {
    StorageImpl* const storage = storage_of(*result);
    if (arguments_in(storage) != 0) continue;
    const bool is_kept = roles_.foreign && !storage->tickets().was_allocated_by(flow_.foreign_op_);
    writes.push_back({storage, is_kept ? Writing{Foreign, Region(*result)} : Writing{Result}});
  }
  return writes;
}

TicketRef OpAccesses::inherited_by(ArrayRef<StorageRead> reads, TicketRef own) {
  const TicketRef suspects = current_suspects();
  TicketMerge merge;
  for (const StorageRead& read : reads) inherit(read, suspects, merge);
  merge.add(std::move(own));
  return merge.finish();
}

void OpAccesses::end(ArrayRef<const TensorImpl*> results, bool completed,
                     bool returns_plain_value) {
  const bool outermost = flow_.outer_ == nullptr;
  TicketRef own = outermost ? take_op_ticket() : TicketRef::reclaim_copy(op_ticket);
  const auto written = writes(results, completed);
  const bool leaves_no_tensor = completed && written.empty() && results.empty();
  if (written.empty() && !leaves_no_tensor && op_observer == nullptr) return;
  const auto read = reads();
  if (op_observer != nullptr && op_observer->observe(read, written, outermost)) return;

  const TicketRef passed = inherited_by(read, std::move(own));
  FailureChain* const chain = FailureChain::current();
  if (chain != nullptr) chain->add(passed);
  for (const auto& [storage, writing] : written) {
    if (FailureChain::answers_for(*storage, writing)) continue;
    const TicketRef suspects = Marks(*storage).write(writing, passed);
    if (suspects) Owner::get().suspect(suspects);
  }
  if (!passed || !leaves_no_tensor) return;
  if (returns_plain_value && outermost) throw_if_failed(passed);
  if (roles_.foreign) Owner::get().suspect(passed);
}

void OpAccesses::attach_reads(const FailureChain* chain) {
  if (chain != nullptr) attach_to_current_op(chain->ticket());
  // An op's temporaries carry no ticket, so the arguments of every op in progress count.
  for (TicketFlow* flow = innermost_flow; flow != nullptr; flow = flow->outer_) {
    if (!needs_ticket_flow() || std::exchange(flow->reads_are_in_op_ticket_, true)) break;
    attach_to_current_op(inherited_by(OpAccesses(*flow).reads(), nullptr));
  }
}

bool OpAccesses::begin_write(const TensorImpl& target, CanFail can_fail) {
  StorageImpl& storage = *storage_of(target);
  const auto written_by = [&](TicketFlow& flow) {
    return flow.roles_.written != 0 ? OpAccesses(flow).arguments_in(&storage) & flow.roles_.written
                                    : 0;
  };
  // Otherwise the op has allocated the target itself.
  if (innermost_flow == nullptr || written_by(*innermost_flow) == 0) return false;

  const FailureChain* const chain = FailureChain::guarding(storage);
  bool keeps_old_data = chain != nullptr || !Region(target).covers_all(storage);
  for (TicketFlow* flow = innermost_flow; flow != nullptr && !keeps_old_data; flow = flow->outer_) {
    keeps_old_data = (OpAccesses(*flow).arguments_in(&storage) & ~flow->roles_.unread) != 0;
  }
  const bool recording = is_capturing_on(storage.device());
  const bool withholds = keeps_old_data && !(recording && op_observer->remakes(storage));
  for (TicketFlow* flow = innermost_flow; flow != nullptr; flow = flow->outer_) {
    const uint64_t bits = written_by(*flow);
    flow->touched_ |= bits;
    if (withholds) flow->withheld_ |= bits;
  }
  if (!withholds || recording) return withholds;
  attach_reads(chain);
  return can_fail == CanFail::Yes || withholding_tickets(storage);
}

void TicketFlow::enter_foreign_op() noexcept {
  static constinit std::atomic<uint64_t> threads = 0;
  constexpr int kCountBits = 40;
  if (foreign_op_count == 0) foreign_op_count = ++threads << kCountBits;
  foreign_op_ = ++foreign_op_count;
}

void TicketFlow::finish(ArrayRef<const TensorImpl*> results, bool returns_plain_value) {
  OpAccesses(*this).end(results, true, returns_plain_value);
}

void TicketFlow::abandon() noexcept {
  if (needs_ticket_flow()) OpAccesses(*this).end({}, false, false);
}

bool TicketFlow::finish_with_new(const TensorImpl& result) noexcept {
  StorageImpl* const storage = storage_of(result);
  const bool is_usual = ticket_attention == kOpHasTicket && outer_ == nullptr &&
                        roles_.written == 0 && !roles_.foreign && storage != nullptr &&
                        result.use_count() == 1 && storage->use_count() == 1 &&
                        storage->tickets().empty();
  if (is_usual) Marks::set_unlocked(*storage, take_op_ticket());
  return is_usual;
}

bool begin_write_slowly(const TensorImpl& target, CanFail can_fail) {
  return OpAccesses::begin_write(target, can_fail);
}

void throw_if_withheld(const TensorImpl& target) {
  throw_if_failed(withholding_tickets(*storage_of(target)));
}

TicketRef withholding_tickets(StorageImpl& target) noexcept {
  if (op_ticket == nullptr) return nullptr;
  TicketRef ticket = TicketRef::reclaim_copy(op_ticket);
  if (FailureChain::guarding(target) != nullptr) return ticket;
  return Marks(target).split(std::move(ticket)).older;
}

TicketRef operand_tickets() {
  OpAccesses::attach_reads(FailureChain::current());
  return TicketRef::reclaim_copy(op_ticket);
}

bool is_open_to_kernels(StorageImpl& storage) noexcept {
  return storage.tickets().exposed() &&
         (!storage.device().is_cpu() || storage.allocator() == cuda_backend().pinned_allocator());
}

void inherit(const StorageRead& read, const TicketRef& suspects, TicketMerge& inherited) noexcept {
  const TicketSet& set = read.storage->tickets();
  if (!set.empty()) Marks(*read.storage).read(read.reading, inherited);
  if (suspects && is_open_to_kernels(*read.storage)) inherited.add(suspects);
}

TicketRef current_suspects() noexcept {
  return (ticket_attention & kOwnerHasSuspects) != 0 ? Owner::current()->suspects() : nullptr;
}

void attach_to_current_op(TicketRef ticket) noexcept {
  if (op_ticket != nullptr) ticket = merged(take_op_ticket(), std::move(ticket));
  if (ticket) ticket_attention |= kOpHasTicket;
  op_ticket = ticket.release();
}

void set_op_observer(OpObserver* observer) noexcept {
  op_observer = observer;
  ticket_attention =
      observer != nullptr ? ticket_attention | kCapturing : ticket_attention & ~kCapturing;
}

bool is_capturing_on(Device device) noexcept {
  return op_observer != nullptr && op_observer->records(device);
}

}  // namespace c10::detail::inline sconce
