#include <torch/csrc/distributed/c10d/internal/nccl/HostNodeGate.h>

#include <c10/cuda/internal/check/Upcalls.h>

namespace c10d::detail::inline sconce {
namespace {

using c10::cuda::driver;

struct GatedStep {
  CUDA_HOST_NODE_PARAMS own;
  std::function<bool()> is_broken;

  static void run(void* erased) {
    const auto& step = *static_cast<const GatedStep*>(erased);
    if (!step.is_broken()) step.own.fn(step.own.userData);
  }
};

void gate(CUgraphNode node, const std::function<bool()>& is_broken) {
  const auto step = std::make_shared<GatedStep>(GatedStep{{}, is_broken});
  C10_CUDA_DRIVER_CHECK(driver().cuGraphHostNodeGetParams(node, &step->own));
  if (step->own.fn == GatedStep::run) return;  // Another group's, which NCCL has put before ours.
  c10::cuda::keep_alive_in_graph(step);
  const CUDA_HOST_NODE_PARAMS gated{GatedStep::run, step.get()};
  C10_CUDA_DRIVER_CHECK(driver().cuGraphHostNodeSetParams(node, &gated));
}

bool is_host_node(CUgraphNode node) {
  CUgraphNodeType type{};
  C10_CUDA_DRIVER_CHECK(driver().cuGraphNodeGetType(node, &type));
  return type == CU_GRAPH_NODE_TYPE_HOST;
}

std::vector<CUgraphNode> dependencies_of(CUgraphNode node) {
  size_t count = 0;
  C10_CUDA_DRIVER_CHECK(driver().cuGraphNodeGetDependencies(node, nullptr, nullptr, &count));
  std::vector<CUgraphNode> nodes(count);
  std::vector<CUgraphEdgeData> edges(count);  // The driver will not leave them out.
  if (count != 0) {
    C10_CUDA_DRIVER_CHECK(
        driver().cuGraphNodeGetDependencies(node, nodes.data(), edges.data(), &count));
  }
  return nodes;
}

}  // namespace

HostNodeGate::Nodes HostNodeGate::ends_of(CUstream stream) {
  CUstreamCaptureStatus status{};
  const CUgraphNode* nodes = nullptr;
  const CUgraphEdgeData* edges = nullptr;
  size_t count = 0;
  C10_CUDA_DRIVER_CHECK(
      driver().cuStreamGetCaptureInfo(stream, &status, nullptr, &graph_, &nodes, &edges, &count));
  return {nodes, nodes + count};
}

HostNodeGate::Nodes HostNodeGate::newly_reached_from(Nodes nodes) {
  Nodes fresh;
  while (!nodes.empty()) {
    CUgraphNode node = nodes.back();
    nodes.pop_back();
    if (!reached_.insert(node).second) continue;
    fresh.push_back(node);
    std::ranges::copy(dependencies_of(node), std::back_inserter(nodes));
  }
  return fresh;
}

void HostNodeGate::before_call(CUstream stream) { newly_reached_from(ends_of(stream)); }

void HostNodeGate::after_call(CUstream stream, const std::function<bool()>& is_broken) {
  latest_ends_.push_back(ends_of(stream));
  Nodes awaited;
  if (latest_ends_.size() > kMostCallsAhead) {
    awaited = std::move(latest_ends_.front());
    latest_ends_.pop_front();
  }
  for (CUgraphNode node : newly_reached_from(latest_ends_.back())) {
    if (!is_host_node(node)) continue;
    gate(node, is_broken);
    for (CUgraphNode end : awaited)
      C10_CUDA_DRIVER_CHECK(driver().cuGraphAddDependencies(graph_, &end, &node, nullptr, 1));
  }
}

}  // namespace c10d::detail::inline sconce
