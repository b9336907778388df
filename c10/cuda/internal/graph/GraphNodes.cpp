#include <c10/cuda/GraphNodes.h>

#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/DriverAPI.h>

namespace c10::cuda::inline sconce {

cudaGraphNode_t add_host_node(cudaGraph_t graph, ArrayRef<cudaGraphNode_t> dependencies,
                              HostTask task) {
  const CUDAGuard guard(current_device());
  const CUDA_HOST_NODE_PARAMS node{HostTask::run, detail::give_to_graph(std::move(task), graph)};
  return cuda_try<&DriverAPI::cuGraphAddHostNode>(graph, dependencies.data(), dependencies.size(),
                                                  &node);
}

cudaGraphNode_t add_kernel_node(cudaGraph_t graph, ArrayRef<cudaGraphNode_t> dependencies,
                                cudaFunction_t kernel, const KernelShape& shape, void** arguments) {
  const CUDAGuard guard(current_device());
  CUDA_KERNEL_NODE_PARAMS node{};
  node.func = kernel;
  node.gridDimX = shape.grid.x;
  node.gridDimY = shape.grid.y;
  node.gridDimZ = shape.grid.z;
  node.blockDimX = shape.block.x;
  node.blockDimY = shape.block.y;
  node.blockDimZ = shape.block.z;
  node.sharedMemBytes = shape.shared_bytes;
  node.kernelParams = arguments;
  return cuda_try<&DriverAPI::cuGraphAddKernelNode>(graph, dependencies.data(), dependencies.size(),
                                                    &node);
}

int max_resident_blocks(cudaFunction_t kernel, int threads_per_block, size_t shared_bytes) {
  const CUDAGuard guard(current_device());
  return device_properties().multiProcessorCount *
         cuda_try<&DriverAPI::cuOccupancyMaxActiveBlocksPerMultiprocessor>(
             kernel, threads_per_block, shared_bytes);
}

}  // namespace c10::cuda::inline sconce
