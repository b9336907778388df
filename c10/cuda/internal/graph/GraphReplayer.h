#pragma once

#include <c10/cuda/CUDAEvent.h>
#include <c10/cuda/internal/graph/Capture.h>

#include <mutex>

struct CUgraph_st;
struct CUgraphExec_st;

namespace c10::cuda::inline sconce::detail {

// An instantiated graph.
class GraphReplayer {
 public:
  GraphReplayer(CUgraph_st* graph, CaptureResult captured);
  GraphReplayer(const GraphReplayer&) = delete;
  GraphReplayer& operator=(const GraphReplayer&) = delete;
  ~GraphReplayer();

  void replay(const CUDAStream& stream, CallSite site);

 private:
  void launch_inside(ReplayHooks::const_iterator hook, const CUDAStream& stream, CallSite site);
  void launch(const CUDAStream& stream, CallSite site);
  void follow_last_replay(const CUDAStream& stream, const Lane& lane);
  void set_words(const CUDAStream& stream, Lane& lane, uint64_t id, Slot* slot,
                 const c10::detail::TicketRef& inputs);

  const ReplayHooks hooks_;  // They end with the graph, and not with its last replay.
  CaptureResult captured_;
  CUgraphExec_st* executable_ = nullptr;

  std::mutex mutex_;
  Lane* last_lane_ = nullptr;
  uint64_t last_horizon_ = 0;
  CUDAEvent last_replay_;
  bool may_be_halted_ = true;
};

}  // namespace c10::cuda::inline sconce::detail
