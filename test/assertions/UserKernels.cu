#include <c10/cuda/CUDADeviceAssertion.h>
#include <c10/cuda/CUDAStream.h>

#include <assertions/UserKernels.h>

namespace sconce_test {
namespace {

using c10::cuda::getCurrentCUDAStream;

__device__ void require_digit(int64_t value, TORCH_DSA_KERNEL_ARGS) {
  CUDA_KERNEL_ASSERT2(value < 10);
}

__global__ void assert_digit(const int64_t* value, TORCH_DSA_KERNEL_ARGS) {
  if (blockIdx.x == 2 && threadIdx.x == 5) require_digit(*value, TORCH_DSA_KERNEL_ARGS_PASS);
}

__global__ void checked_sum(const float* values, float* sum, TORCH_DSA_KERNEL_ARGS) {
  __shared__ float terms[64];
  const float value = values[threadIdx.x];
  terms[threadIdx.x] = SCONCE_KERNEL_CHECK(value >= 0, value, threadIdx.x) ? value : 0;
  __syncthreads();
  if (threadIdx.x != 0) return;
  *sum = 0;
  for (const float term : terms) *sum += term;
}

__global__ void fail_everywhere(TORCH_DSA_KERNEL_ARGS) { CUDA_KERNEL_ASSERT2(blockDim.x == 0); }

__global__ void stamped_store(int* address, TORCH_DSA_KERNEL_ARGS) {
  SCONCE_KERNEL_BEGIN();
  *address = 1;
}

__global__ void silent_store(int* address, TORCH_DSA_KERNEL_ARGS) { *address = 1; }

__global__ void trapping_assert(const int64_t* value, TORCH_DSA_KERNEL_ARGS) {
  CUDA_KERNEL_ASSERT(*value < 10);
}

}  // namespace

void launch_assert(const int64_t* value) {
  TORCH_DSA_KERNEL_LAUNCH(assert_digit, 4, 32, 0, getCurrentCUDAStream(), value);
}

void launch_checked_sum(const float* values, float* sum) {
  TORCH_DSA_KERNEL_LAUNCH(checked_sum, 1, 64, 0, getCurrentCUDAStream().stream(), values, sum);
}

void launch_failing_everywhere() {
  TORCH_DSA_KERNEL_LAUNCH(fail_everywhere, 4096, 256, 0, getCurrentCUDAStream());
}

void launch_stamped_store(int* address) {
  SCONCE_KERNEL_LAUNCH(stamped_store, 64, 128, 0, getCurrentCUDAStream(), address);
}

void launch_silent_store(int* address) {
  TORCH_DSA_KERNEL_LAUNCH(silent_store, 64, 128, 0, getCurrentCUDAStream(), address);
}

void launch_trapping_assert(const int64_t* value) {
  TORCH_DSA_KERNEL_LAUNCH(trapping_assert, 1, 1, 0, getCurrentCUDAStream(), value);
}

}  // namespace sconce_test
