#include <ATen/native/cuda/matmul/LtProduct.h>

#include <ATen/native/cuda/plan/Workspace.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>

namespace at::inline sconce::native::cuda {
namespace {

cudaDataType data_type(ScalarType dtype) {
  if (dtype == kHalf) return CUDA_R_16F;
  if (dtype == kBFloat16) return CUDA_R_16BF;
  if (dtype == kFloat) return CUDA_R_32F;
  if (dtype == kChar) return CUDA_R_8I;
  if (dtype == kInt) return CUDA_R_32I;
  if (dtype == kFloat8_e4m3fn) return CUDA_R_8F_E4M3;
  if (dtype == kFloat8_e5m2) return CUDA_R_8F_E5M2;
  TORCH_INTERNAL_ASSERT(dtype == kDouble, "cuBLASLt has no type for ", dtype);
  return CUDA_R_64F;
}

}  // namespace

cublasLtMatrixLayoutOpaque_t lt_layout(ScalarType dtype, int64_t length, int64_t lines,
                                       int64_t line_stride) {
  cublasLtMatrixLayoutOpaque_t layout{};
  TORCH_CUDABLAS_CHECK(cublaslt().cublasLtMatrixLayoutInit_internal(
      &layout, sizeof layout, data_type(dtype), length, lines, line_stride));
  return layout;
}

cublasLtMatmulDescOpaque_t lt_operation(cublasComputeType_t compute, ScalarType factors,
                                        bool a_is_column_major, bool b_is_column_major) {
  cublasLtMatmulDescOpaque_t operation{};
  TORCH_CUDABLAS_CHECK(cublaslt().cublasLtMatmulDescInit_internal(&operation, sizeof operation,
                                                                  compute, data_type(factors)));
  set(&operation, CUBLASLT_MATMUL_DESC_TRANSA, b_is_column_major ? CUBLAS_OP_T : CUBLAS_OP_N);
  set(&operation, CUBLASLT_MATMUL_DESC_TRANSB, a_is_column_major ? CUBLAS_OP_T : CUBLAS_OP_N);
  return operation;
}

uint64_t most_workspace_bytes() {
  return uint64_t{c10::cuda::device_properties().major >= 9 ? 32U : 4U} << 20;
}

cublasLtMatmulPreferenceOpaque_t lt_preference() {
  cublasLtMatmulPreferenceOpaque_t preference{};
  TORCH_CUDABLAS_CHECK(
      cublaslt().cublasLtMatmulPreferenceInit_internal(&preference, sizeof preference));
  set(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, most_workspace_bytes());
  return preference;
}

std::vector<cublasLtMatmulHeuristicResult_t> LtProduct::heuristic(
    cublasLtMatmulPreferenceOpaque_t preference, int wanted) {
  std::vector<cublasLtMatmulHeuristicResult_t> results(wanted);
  int found = 0;
  const cublasStatus_t status = C10_CUDA_RETRY_OOM(cublaslt().cublasLtMatmulAlgoGetHeuristic(
      handle, &operation, &b, &a, &addend, &out, &preference, wanted, results.data(), &found));
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE) return {};
  TORCH_CUDABLAS_CHECK(status, "from cublasLtMatmulAlgoGetHeuristic");
  results.resize(found);
  std::erase_if(results, [](const auto& result) { return result.state != CUBLAS_STATUS_SUCCESS; });
  return results;
}

void LtProduct::launch(cublasLtMatmulDescOpaque_t& its_operation,
                       const cublasLtMatmulHeuristicResult_t& choice, const void* alpha,
                       const void* beta, Addresses data) {
  const DataPtr workspace = allocate_workspace(choice.workspaceSize);
  c10::cuda::launch_vendor("cublasLtMatmul", [&] {
    TORCH_CUDABLAS_CHECK(C10_CUDA_RETRY_OOM(cublaslt().cublasLtMatmul(
        handle, &its_operation, alpha, data.b, &b, data.a, &a, beta, data.addend, &addend, data.out,
        &out, &choice.algo, workspace.get(), choice.workspaceSize,
        c10::cuda::getCurrentCUDAStream())));
  });
}

}  // namespace at::inline sconce::native::cuda
