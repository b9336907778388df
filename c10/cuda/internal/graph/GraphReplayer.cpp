#include <c10/cuda/internal/graph/GraphReplayer.h>

#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/internal/failure/Relay.h>
#include <c10/cuda/internal/failure/Slot.h>
#include <c10/cuda/internal/launch/LaunchMemory.h>
#include <c10/util/ScopeGuard.h>

#include <list>

namespace c10::cuda::inline sconce::detail {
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

}  // namespace

GraphReplayer::GraphReplayer(CUgraph graph, CaptureResult captured)
    : hooks_(std::move(captured.hooks)), captured_(std::move(captured)) {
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

// The replays share the graph's words.
void GraphReplayer::follow_last_replay(const CUDAStream& stream, const Lane& lane) {
  if (last_lane_ == nullptr || last_lane_ == &lane || last_lane_->has_passed(last_horizon_)) return;
  if (!last_lane_->stream().state().is_external) last_replay_.record(last_lane_->stream());
  last_replay_.block(stream);
}

// A graph's kernels have fixed arguments, so the stream writes the record's address where they look
// for it. It stamps as well, which settles the previous replay even if nothing else is launched.
void GraphReplayer::set_words(const CUDAStream& stream, Lane& lane, uint64_t id, Slot* slot,
                              const c10::detail::TicketRef& inputs) {
  const CapturedGraph& graph = *captured_.launches;
  SmallVector<WordWrite, 3> writes{{lane.stamp_address(), id}};
  if (graph.can_assert()) {
    slot->record()->replay_id = id;
    writes.push_back({graph.words() + kClaimWord, device_address(slot->record())});
  }
  if (graph.can_be_withheld() && !inputs) writes.push_back({graph.words() + kHaltWord, 0});
  may_be_halted_ = true;
  write_words(stream, writes);
  if (inputs) relay_failures(stream, *inputs, {graph.words() + kHaltWord, 1}, *slot);
  may_be_halted_ = graph.can_assert() || inputs;
}

void GraphReplayer::replay(const CUDAStream& stream, CallSite site) {
  const std::lock_guard lock(mutex_);
  launch_inside(hooks_.begin(), stream, site);
}

void GraphReplayer::launch_inside(ReplayHooks::const_iterator hook, const CUDAStream& stream,
                                  CallSite site) {
  if (hook == hooks_.end()) return launch(stream, site);
  hook->first->around_replay(stream, hook->second, site,
                             [&] { launch_inside(std::next(hook), stream, site); });
}

void GraphReplayer::launch(const CUDAStream& stream, CallSite site) {
  const CapturedGraph& graph = *captured_.launches;
  const GraphDataflow::Incoming incoming = captured_.dataflow.read_inputs();
  const c10::detail::TicketRef inputs = graph.can_be_withheld() ? incoming.all : nullptr;
  const bool sets_words = graph.words() != nullptr && (may_be_halted_ || inputs);

  Launch launch(stream, {.kernel = "graph replay",
                         .site = site,
                         .can_assert = graph.can_assert(),
                         .stamps = sets_words,
                         .failure_text = {.rows = graph.most_rows()},
                         .graph = &graph,
                         .reads_failures = static_cast<bool>(inputs)});
  Slot* const slot = launch.slot();
  if (slot != nullptr) slot->graph = captured_.launches;
  Lane& lane = Lane::of(stream);
  if (graph.words() != nullptr) follow_last_replay(stream, lane);
  last_lane_ = &lane;
  const auto note_horizon = make_scope_exit([&] { last_horizon_ = lane.last_id(); });
  if (sets_words) set_words(stream, lane, launch.context().id, slot, inputs);
  C10_CUDA_DRIVER_CHECK(C10_CUDA_RETRY_OOM(driver().cuGraphLaunch(executable_, stream)));
  launch.close();

  const c10::detail::TicketRef own = graph.can_assert() ? slot->first_reference() : nullptr;
  captured_.dataflow.write_outputs(incoming, own);
  if (own && c10::detail::innermost_flow != nullptr) c10::detail::attach_to_current_op(own);
  // By the next replay the user may have destroyed this stream.
  if (graph.words() != nullptr && stream.state().is_external) last_replay_.record(stream);
  launch.submitted();
}

}  // namespace c10::cuda::inline sconce::detail
