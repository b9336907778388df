// One function for each check. inspect_success_paths.py reads their machine code.

#include <ATen/cuda/Exceptions.h>
#include <ATen/cuda/NCCL.h>

#include <stdexcept>

using c10::cuda::cuda_safe_call;
using c10::cuda::cuda_try;

namespace {

inline cudaError_t twice(int* output, int value, cudaError_t status) {
  *output = 2 * value;
  return status;
}

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage)
extern "C" {
void probe_runtime(cudaError_t status) { C10_CUDA_CHECK(status); }
void probe_with_context(cudaError_t status, int batch) { AT_CUDA_CHECK(status, "batch ", batch); }
void probe_without_assertions(cudaError_t status) { C10_CUDA_CHECK_WO_DSA(status); }
void probe_warn(cudaError_t status) { C10_CUDA_CHECK_WARN(status); }
void probe_ignore(cudaError_t status) { C10_CUDA_IGNORE_ERROR(status); }
cudaError_t probe_handled(cudaError_t status) { return C10_CUDA_ERROR_HANDLED(status); }
void probe_chosen_type(cudaError_t status) { C10_CUDA_CHECK_WITH(std::runtime_error, status); }
void probe_driver(CUresult status) { AT_CUDA_DRIVER_CHECK(status); }
void probe_nvrtc(nvrtcResult status) { AT_CUDA_NVRTC_CHECK(status); }
void probe_cudnn(cudnnStatus_t status) { AT_CUDNN_CHECK(status); }
void probe_cublas(cublasStatus_t status) { TORCH_CUDABLAS_CHECK(status); }
void probe_try_runtime(cudaError_t status) { cuda_try(status); }
void probe_try_driver(CUresult status) { cuda_try(status); }
int probe_try_output(int value, cudaError_t status) { return cuda_try<twice>(value, status); }
void probe_safe_call(cudaError_t status) { cuda_safe_call(status); }
#if SCONCE_WITH_NCCL
void probe_nccl(ncclResult_t status) { C10D_NCCL_CHECK(status, std::nullopt); }
#endif
#if SCONCE_WITH_CUFILE
void probe_cufile(CUfileError_t status) { AT_CUFILE_CHECK(status); }
void probe_cufile_bytes(ssize_t count, size_t size) { AT_CUFILE_CHECK_BYTES(count, size); }
void probe_cufile_async(ssize_t count, size_t size) { AT_CUFILE_CHECK_ASYNC_BYTES(count, size); }
#endif
}
// NOLINTEND(misc-use-internal-linkage)
