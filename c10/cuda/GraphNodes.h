#pragma once

// Builds a CUDA graph node by node, and sizes a grid for a kernel.

#include <c10/cuda/CUDATry.h>
#include <c10/cuda/HostCallback.h>
#include <c10/util/ArrayRef.h>

#include <cuda_runtime_api.h>

#include <type_traits>

namespace c10::cuda::inline sconce {

struct KernelShape {
  dim3 grid{};
  dim3 block{};
  unsigned shared_bytes = 0;
};

// The graph owns the task, and runs it at each launch once `dependencies` have finished.
C10_API cudaGraphNode_t add_host_node(cudaGraph_t graph, ArrayRef<cudaGraphNode_t> dependencies,
                                      HostTask task);

// `arguments` points to each of the kernel's arguments. They are copied.
C10_API cudaGraphNode_t add_kernel_node(cudaGraph_t graph, ArrayRef<cudaGraphNode_t> dependencies,
                                        cudaFunction_t kernel, const KernelShape& shape,
                                        void** arguments);

// How many blocks of this kernel the current device can run at once.
C10_API int max_resident_blocks(cudaFunction_t kernel, int threads_per_block,
                                size_t shared_bytes = 0);

// The handle of a __global__ function that nvcc compiled, on the current device.
template <class... Params>
C10_ALWAYS_INLINE cudaFunction_t function_of(void (*kernel)(Params...)) {
  // With cuda_try<F>, which does not depend on Params, every includer would need the runtime.
  cudaFunction_t function = nullptr;
  cuda_try(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(kernel)));
  return function;
}

// The arguments are converted to the kernel's parameter types, as in a <<<...>>> launch.
template <class... Params>
C10_ALWAYS_INLINE cudaGraphNode_t add_kernel_node(cudaGraph_t graph,
                                                  ArrayRef<cudaGraphNode_t> dependencies,
                                                  void (*kernel)(Params...),
                                                  const KernelShape& shape,
                                                  std::type_identity_t<Params>... arguments) {
  void* addresses[] = {static_cast<void*>(&arguments)..., nullptr};
  return add_kernel_node(graph, dependencies, function_of(kernel), shape, addresses);
}

}  // namespace c10::cuda::inline sconce
