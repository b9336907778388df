#include <ATen/cuda/CUDAGraph.h>
#include <ATen/cuda/NCCL.h>
#include <c10/cuda/FaultInjection.h>
#include <torch/csrc/distributed/c10d/internal/nccl/HostNodeGate.h>

#include <distributed/nccl/Ranks.h>

namespace sconce_test {
namespace {

using c10::cuda::driver;
using c10::cuda::ReplacedEntry;

// The nodes of a capture, which the fake driver does not keep.
class SketchedGraph {
 public:
  struct Node {
    std::vector<CUgraphNode> dependencies;
    CUDA_HOST_NODE_PARAMS step{};
    int runs = 0;
  };

  CUgraphNode add_kernel(CUgraphNode also_after = nullptr) {
    if (also_after != nullptr) ends_.push_back(also_after);
    ends_ = {handle_of(nodes_.emplace_back(Node{ends_}))};
    return ends_[0];
  }

  // As NCCL does: on a branch of its own, which a kernel then joins.
  Node& add_host_node() {
    Node& node = nodes_.emplace_back();
    node.step = {[](void* runs) { ++*static_cast<int*>(runs); }, &node.runs};
    add_kernel(handle_of(node));
    return node;
  }

  void replay() {
    for (const Node& node : nodes_) {
      if (node.step.fn != nullptr) node.step.fn(node.step.userData);
    }
  }

 private:
  static CUgraphNode handle_of(Node& node) { return reinterpret_cast<CUgraphNode>(&node); }
  static Node& of(CUgraphNode node) { return *reinterpret_cast<Node*>(node); }

  template <class Function, class Body>
  static std::shared_ptr<void> replace(const c10::cuda::Entry<Function>& entry, Body body) {
    return std::make_shared<ReplacedEntry<Function>>(entry, [body](auto... arguments) {
      body(arguments...);
      return CUDA_SUCCESS;
    });
  }

  std::deque<Node> nodes_;
  std::vector<CUgraphNode> ends_;
  std::vector<std::shared_ptr<void>> entries_{
      replace(driver().cuStreamGetCaptureInfo,
              [this](auto, auto* status, auto* id, auto, auto* nodes, auto, size_t* count) {
                *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
                if (id != nullptr) *id = 1;
                if (nodes == nullptr) return;
                *nodes = ends_.data();
                *count = ends_.size();
              }),
      replace(driver().cuGraphNodeGetDependencies,
              [](CUgraphNode node, CUgraphNode* out, auto, size_t* count) {
                *count = of(node).dependencies.size();
                if (out != nullptr) std::ranges::copy(of(node).dependencies, out);
              }),
      replace(driver().cuGraphNodeGetType,
              [](CUgraphNode node, CUgraphNodeType* type) {
                *type = of(node).step.fn ? CU_GRAPH_NODE_TYPE_HOST : CU_GRAPH_NODE_TYPE_KERNEL;
              }),
      replace(driver().cuGraphHostNodeGetParams,
              [](CUgraphNode node, auto* out) { *out = of(node).step; }),
      replace(driver().cuGraphHostNodeSetParams,
              [](CUgraphNode node, auto* step) { of(node).step = *step; }),
      replace(driver().cuGraphAddDependencies,
              [](auto, auto* from, auto* to, auto...) { of(*to).dependencies.push_back(*from); })};
};

TEST(NcclsHostNodes, StayCloseToTheDeviceAndStopWithTheGroup) {
  SCONCE_IN_CHILD_PROCESS();
  const Ranks ranks(Ranks::Device::Scripted);
  ranks.run_alone([&](const Group& group, const at::Tensor& x) {
    at::cuda::CUDAGraph owner;
    owner.capture_begin();
    auto graph = std::make_unique<SketchedGraph>();
    std::vector<CUgraphNode> ends;
    std::vector<SketchedGraph::Node*> users, nccls;
    const ReplacedEntry sum(at::cuda::nccl().ncclAllReduce, [&](auto...) {
      nccls.push_back(&graph->add_host_node());
      ends.push_back(graph->add_kernel());
      return ncclSuccess;
    });
    for (int i = 0; i < 20; ++i) {
      users.push_back(&graph->add_host_node());
      group->allreduce({x});
    }
    graph->replay();
    group->abort();
    graph->replay();
    constexpr size_t kAhead = c10d::detail::HostNodeGate::kMostCallsAhead;
    for (size_t i = 0; i < users.size(); ++i) {
      EXPECT_EQ(users[i]->runs, 2);
      EXPECT_TRUE(users[i]->dependencies.empty());
      EXPECT_EQ(nccls[i]->runs, 1);
      EXPECT_EQ(nccls[i]->dependencies,
                i < kAhead ? std::vector<CUgraphNode>() : std::vector{ends[i - kAhead]});
    }
    graph.reset();
    owner.capture_end();
  });
}

}  // namespace
}  // namespace sconce_test
