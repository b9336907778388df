#include <c10/cuda/internal/GraphReplayer.h>

#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/internal/LaunchDebugging.h>
#include <c10/cuda/internal/LaunchMemory.h>
#include <c10/cuda/internal/failure/LaunchTicket.h>
#include <c10/util/ScopeGuard.h>

#include <list>

namespace c10::inline sconce::cuda::detail {
namespace {

// What a destroyed graph's last replay may still be using.
struct Leftover {
  CaptureResult captured;
  Lane* lane;
  uint64_t horizon;
};

// Keeps `leftovers` until their replays are known to have ended, and frees those that have.
void release_when_finished(std::list<Leftover> leftovers) noexcept {
  static std::mutex mutex;
  static auto* const kept = new std::list<Leftover>;
  const std::lock_guard lock(mutex);
  kept->splice(kept->end(), leftovers);
  if (mapped_memory_lost || Capture::any()) return;
  kept->remove_if([](const Leftover& left) { return left.lane->has_passed(left.horizon); });
}

CUstreamBatchMemOpParams write_word(Word* address, uint64_t value) {
  CUstreamBatchMemOpParams write{};
  write.writeValue.operation = CU_STREAM_MEM_OP_WRITE_VALUE_64;
  write.writeValue.address = device_address(address);
  write.writeValue.value64 = value;
  return write;
}

}  // namespace

GraphReplayer::GraphReplayer(CUgraph graph, CaptureResult captured)
    : captured_(std::move(captured)) {
  release_when_finished({});
  const RelaxedCaptureMode relaxed;
  C10_CUDA_DRIVER_CHECK(C10_CUDA_RETRY_OOM(driver().cuGraphInstantiate(&executable_, graph, 0)));
}

GraphReplayer::~GraphReplayer() {
  const RelaxedCaptureMode relaxed;
  C10_CUDA_CHECK_WARN(driver().cuGraphExecDestroy(executable_));
  if (last_lane_ == nullptr) return;
  std::list<Leftover> leftover;
  leftover.push_back({std::move(captured_), last_lane_, last_horizon_});
  release_when_finished(std::move(leftover));
}

// A graph's kernels have fixed arguments, so the stream writes the slot's address where they look
// for it. It stamps as well, which settles the previous replay even if nothing else is launched.
void GraphReplayer::hand_over_slot(const CUDAStream& stream, const Lane& lane, uint64_t id,
                                   const LaunchTicket& ticket) {
  if (last_lane_ != nullptr && last_lane_ != &lane && !last_lane_->has_passed(last_horizon_)) {
    last_replay_.record(last_lane_->stream());
    last_replay_.block(stream);
  }
  CUstreamBatchMemOpParams writes[] = {
      write_word(lane.stamp_address(), id),
      write_word(captured_.launches->claim(), device_address(ticket.record()))};
  C10_CUDA_DRIVER_CHECK(driver().cuStreamBatchMemOp(stream, std::size(writes), writes, 0));
}

void GraphReplayer::replay(const CUDAStream& stream, CallSite site) {
  const std::lock_guard lock(mutex_);
  const bool can_assert = captured_.launches->claim() != nullptr;
  LaunchInfo info = LaunchInfo::of({.kernel = "graph replay", .site = site, .stamps = can_assert});
  info.graph = captured_.launches->number();

  Lane& lane = Lane::of(stream);
  const uint64_t id = lane.next_id();
  LaunchTicket* const ticket = can_assert ? &LaunchTicket::issue(lane, id, info, {}) : nullptr;
  if (ticket != nullptr) {
    ticket->graph = captured_.launches;
    // A capture does not show what the user's kernels did with raw pointers.
    ticket->escaped = true;
  }
  if (lane.wants_stack_traces()) keep_stack_trace(lane, id, ticket);
  {
    lane.open(id, info);
    const auto close = make_scope_exit([&] {
      last_lane_ = &lane;
      last_horizon_ = lane.close(id);
      if (ticket != nullptr) ticket->set_horizon(last_horizon_);
    });
    if (ticket != nullptr) hand_over_slot(stream, lane, id, *ticket);
    C10_CUDA_DRIVER_CHECK(C10_CUDA_RETRY_OOM(driver().cuGraphLaunch(executable_, stream)));
  }

  const auto reference = c10::detail::TicketRef::reclaim_copy(ticket);
  captured_.dataflow.pass_tickets(reference);
  if (reference && info.op != nullptr) c10::detail::attach_to_current_op(reference);
  if (lane.blocking) wait_and_check(lane, ticket);
}

}  // namespace c10::inline sconce::cuda::detail
