#include <c10/cuda/CUDAException.h>

#include "OversizedLaunch.h"

namespace sconce_test {
namespace {

__global__ void idle() {}

}  // namespace

void launch_oversized(cudaStream_t stream) {
  idle<<<1, 4096, 0, stream>>>();
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

}  // namespace sconce_test
