#pragma once

#include <c10/cuda/DriverAPI.h>

#include <deque>
#include <functional>
#include <unordered_set>
#include <vector>

namespace c10d::detail::inline sconce {

/// NCCL captures a network transfer as a host node, which queues it for a thread of NCCL's. An
/// error or an abort ends that thread, and a node then waits for ever once the queue is full. So
/// these nodes are held to a few calls ahead of the device, and do nothing in a broken group.
class HostNodeGate {
 public:
  static constexpr size_t kMostCallsAhead = 8;

  /// Around each call of one capture. `is_broken` must not call CUDA.
  void before_call(CUstream stream);
  void after_call(CUstream stream, const std::function<bool()>& is_broken);

 private:
  using Nodes = std::vector<CUgraphNode>;

  Nodes ends_of(CUstream stream);
  Nodes newly_reached_from(Nodes nodes);

  CUgraph graph_ = nullptr;
  std::unordered_set<CUgraphNode> reached_;
  std::deque<Nodes> latest_ends_;  // Of each of the last calls.
};

}  // namespace c10d::detail::inline sconce
