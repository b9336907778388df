#include <support/cuda/FakeState.h>

#include <set>

namespace sconce_test::fake_driver {
namespace {

using UserObject = std::shared_ptr<void>;

// A kernel's handle is its name.
template <class Handle>
Handle handle_named(const char* name) {
  static auto& names = *new std::set<std::string>;
  return reinterpret_cast<Handle>(const_cast<char*>(names.emplace(name).first->c_str()));
}

template <class Handle>
Graph& graph_of(Handle handle) {
  return *reinterpret_cast<Graph*>(handle);
}

template <class Handle>
void create_graph(Handle* out, Graph graph) {
  ++state().counts.graphs;
  *out = reinterpret_cast<Handle>(new Graph(std::move(graph)));
}

template <class Handle>
void destroy_graph(Handle handle) {
  --state().counts.graphs;
  delete &graph_of(handle);
}

void add_node(CUgraphNode* out, CUgraph graph, std::function<void()> step) {
  graph_of(graph).steps.push_back(std::move(step));
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  *out = reinterpret_cast<CUgraphNode>(graph_of(graph).steps.size());
}

template <class Shape>
CUresult check_shape(const Shape& shape) {
  const uint64_t threads = uint64_t{shape.blockDimX} * shape.blockDimY * shape.blockDimZ;
  if (threads == 0 || threads > 1024 || shape.blockDimZ > 64) {
    return refuse(CUDA_ERROR_INVALID_VALUE, "the block exceeds the device's limits");
  }
  if (shape.gridDimX - 1 >= INT32_MAX || shape.gridDimY - 1 >= 65535 ||
      shape.gridDimZ - 1 >= 65535) {
    return refuse(CUDA_ERROR_INVALID_VALUE, "the grid exceeds the device's limits");
  }
  return CUDA_SUCCESS;
}

void count_launch() { ++state().counts.launches; }

CUresult launch(const CUlaunchConfig& config) {
  if (const CUresult status = check_shape(config)) return status;
  return enqueue(config.hStream, count_launch);
}

int function_attribute(CUfunction_attribute attribute) {
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) return 1024;
  return attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? 48 << 10 : 0;
}

void define_kernels() {
  SCONCE_FAKE(LiveContext, cuLibraryLoadData,
              [](CUlibrary* out, auto...) { *out = handle_named<CUlibrary>("library"); });
  SCONCE_FAKE(LiveContext, cuLibraryUnload, [](auto) {});
  SCONCE_FAKE(LiveContext, cuLibraryGetKernel,
              [](CUkernel* out, auto, const char* name) { *out = handle_named<CUkernel>(name); });
  SCONCE_FAKE(CurrentContext, cuKernelGetFunction, [](CUfunction* out, CUkernel kernel) {
    *out = reinterpret_cast<CUfunction>(kernel);
  });
  SCONCE_FAKE(CurrentContext, cuModuleLoadData,
              [](CUmodule* out, auto) { *out = handle_named<CUmodule>("module"); });
  SCONCE_FAKE(LiveContext, cuModuleUnload, [](auto) {});
  SCONCE_FAKE(LiveContext, cuModuleGetFunction, [](CUfunction* out, auto, const char* name) {
    *out = handle_named<CUfunction>(name);
  });
  SCONCE_FAKE(LiveContext, cuKernelSetAttribute, [](auto...) {});
  SCONCE_FAKE(LiveContext, cuFuncSetAttribute, [](auto...) {});
  SCONCE_FAKE(LiveContext, cuKernelGetAttribute,
              [](int* out, auto attribute, auto...) { *out = function_attribute(attribute); });
  SCONCE_FAKE(LiveContext, cuFuncGetAttribute,
              [](int* out, auto attribute, auto) { *out = function_attribute(attribute); });
  SCONCE_FAKE(LiveContext, cuTensorMapEncodeTiled, [](auto...) {});
  SCONCE_FAKE(LiveContext, cuTensorMapEncodeIm2col, [](auto...) {});
  SCONCE_FAKE(LiveContext, cuTensorMapReplaceAddress, [](auto...) {});
  SCONCE_FAKE(CurrentContext, cuOccupancyMaxActiveBlocksPerMultiprocessor,
              [](int* out, auto, int threads, auto) { *out = std::min(32, 2048 / threads); });
  SCONCE_FAKE(CurrentContext, cuOccupancyMaxActiveClusters,
              [](int* out, auto, const CUlaunchConfig* config) {
                *out = 8 * static_cast<int>(16 / config->attrs->value.clusterDim.x);
              });
  SCONCE_FAKE(CurrentContext, cuLaunchKernelEx,
              [](const CUlaunchConfig* config, auto...) { return launch(*config); });
  SCONCE_FAKE(
      CurrentContext, cuLaunchKernel,
      [](auto, auto gx, auto gy, auto gz, auto bx, auto by, auto bz, auto shared, CUstream stream,
         auto...) { return launch({gx, gy, gz, bx, by, bz, shared, stream, nullptr, 0}); });
}

void define_graphs() {
  SCONCE_FAKE(LiveContext, cuGraphCreate, [](CUgraph* out, auto) { create_graph(out, {}); });
  SCONCE_FAKE(LiveContext, cuGraphInstantiate,
              [](CUgraphExec* out, CUgraph graph, auto) { create_graph(out, graph_of(graph)); });
  SCONCE_FAKE(Nothing, cuGraphDestroy, [](CUgraph graph) { destroy_graph(graph); });
  SCONCE_FAKE(Nothing, cuGraphExecDestroy, [](CUgraphExec graph) { destroy_graph(graph); });
  SCONCE_FAKE(LiveContext, cuGraphAddDependencies, [](auto...) {});
  SCONCE_FAKE(LiveContext, cuGraphKernelNodeSetAttribute, [](auto...) {});
  SCONCE_FAKE(LiveContext, cuGraphUpload, [](auto...) {});
  SCONCE_FAKE(LiveContext, cuGraphGetNodes,
              [](CUgraph graph, auto, size_t* count) { *count = graph_of(graph).steps.size(); });
  SCONCE_FAKE(LiveContext, cuGraphLaunch, [](CUgraphExec graph, CUstream stream) {
    return enqueue(stream, [steps = graph_of(graph).steps] {
      for (const auto& step : steps) step();
    });
  });
  SCONCE_FAKE(LiveContext, cuGraphAddHostNode,
              [](CUgraphNode* out, CUgraph graph, auto, auto, const auto* node) {
                add_node(out, graph, [node = *node] { node.fn(node.userData); });
              });
  SCONCE_FAKE(LiveContext, cuGraphAddKernelNode,
              [](CUgraphNode* out, CUgraph graph, auto, auto, const auto* node) {
                const CUresult status = check_shape(*node);
                if (status == CUDA_SUCCESS) add_node(out, graph, count_launch);
                return status;
              });
  SCONCE_FAKE(LiveContext, cuUserObjectCreate,
              [](CUuserObject* out, void* data, CUhostFn destroy, auto...) {
                *out = reinterpret_cast<CUuserObject>(new UserObject(data, destroy));
              });
  SCONCE_FAKE(Nothing, cuUserObjectRelease,
              [](CUuserObject object, auto) { delete reinterpret_cast<UserObject*>(object); });
  SCONCE_FAKE(LiveContext, cuGraphRetainUserObject,
              [](CUgraph graph, CUuserObject object, auto...) {
                graph_of(graph).user_objects.push_back(*reinterpret_cast<UserObject*>(object));
              });
}

}  // namespace

void define_kernels_and_graphs() {
  define_kernels();
  define_graphs();
}

}  // namespace sconce_test::fake_driver
