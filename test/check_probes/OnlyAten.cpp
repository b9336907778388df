// A user's program that includes one header and links only sconce::aten.

#include <ATen/cuda/Exceptions.h>

#include <cstdio>

namespace {

template <class Check>
bool throws(Check check) {
  try {
    check();
  } catch (const c10::CUDAError& error) {
    std::puts(error.what());
    return !error.is_fatal();
  }
  return false;
}

}  // namespace

int main() {
  // Without a driver the runtime's last error is permanent; with one it must end up clear.
  const cudaError_t baseline = cudaSetDevice(0);
  const bool all_threw =
      throws([] { C10_CUDA_CHECK(cudaSetDevice(99)); }) && cudaPeekAtLastError() == baseline &&
      throws([] { c10::cuda::cuda_try<cudaSetDevice>(99); }) && cudaPeekAtLastError() == baseline &&
      throws([] { AT_CUDA_DRIVER_CHECK(CUDA_ERROR_INVALID_VALUE); }) &&
      throws([] { AT_CUDA_NVRTC_CHECK(NVRTC_ERROR_INVALID_INPUT); }) &&
      throws([] { AT_CUDNN_CHECK(CUDNN_STATUS_BAD_PARAM); }) &&
      throws([] { TORCH_CUDABLAS_CHECK(CUBLAS_STATUS_INVALID_VALUE); });
  return all_threw ? 0 : 1;
}
