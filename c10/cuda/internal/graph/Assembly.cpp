#include <c10/cuda/internal/graph/Assembly.h>

#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/GraphNodes.h>
#include <c10/cuda/internal/device/Streams.h>

namespace c10::cuda::inline sconce::detail {
namespace {

SCONCE_THREAD_LOCAL Assembly* this_threads_assembly = nullptr;

}  // namespace

Assembly* Assembly::on(CUstream stream) noexcept {
  return stream == assembled_stream ? this_threads_assembly : nullptr;
}

Assembly::Assembly(CUstream stream) : graph_(cuda_try<&DriverAPI::cuGraphCreate>(0U)) {
  this_threads_assembly = this;
  assembled_stream = stream;
}

Assembly::~Assembly() {
  this_threads_assembly = nullptr;
  assembled_stream = nullptr;
  C10_CUDA_CHECK_WARN(driver().cuGraphDestroy(graph_));
}

void Assembly::add_kernel(CUfunction function, const LaunchConfig& config, void** parameters) {
  const auto extent = [](Dim3 size) { return dim3(size.x, size.y, size.z); };
  CUgraphNode node =
      add_kernel_node(graph_, {}, function,
                      {extent(config.grid), extent(config.block), config.shared_bytes}, parameters);
  if (const auto [x, y, z] = config.cluster; x * y * z != 1) {
    CUkernelNodeAttrValue cluster{};
    cluster.clusterDim = {x, y, z};
    C10_CUDA_DRIVER_CHECK(driver().cuGraphKernelNodeSetAttribute(
        node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &cluster));
  }
  CUgraphEdgeData edge{};
  if (config.dependent && device_properties().major >= 9) {
    edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
    edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
  }
  if (last_ != nullptr)
    C10_CUDA_DRIVER_CHECK(driver().cuGraphAddDependencies(graph_, &last_, &node, &edge, 1));
  last_ = node;
}

}  // namespace c10::cuda::inline sconce::detail
