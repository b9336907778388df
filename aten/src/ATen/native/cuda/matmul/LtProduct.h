#pragma once

// cuBLASLt is column-major, so it is given transpose(out) = transpose(b) * transpose(a).

#include <ATen/cuda/CuBLAS.h>
#include <c10/core/ScalarType.h>

#include <vector>

namespace at::inline sconce::native::cuda {

using at::cuda::cublaslt;

inline constexpr int kTimedAlgorithms = 12;
/// The heuristic reads an operand's alignment from its address. This promises 16 bytes and no more.
inline constexpr uintptr_t kAlignedAddress = 256 + 16;

template <class Value>
void set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute, Value value) {
  TORCH_CUDABLAS_CHECK(cublaslt().cublasLtMatmulDescSetAttribute(
      operation, attribute, &value, sizeof value));  // NOLINT(bugprone-sizeof-expression)
}

template <class Value>
void set(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t attribute, Value value) {
  TORCH_CUDABLAS_CHECK(
      cublaslt().cublasLtMatrixLayoutSetAttribute(layout, attribute, &value, sizeof value));
}

template <class Value>
void set(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t attribute,
         Value value) {
  TORCH_CUDABLAS_CHECK(
      cublaslt().cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof value));
}

/// Of `lines` runs of `length` adjacent elements.
cublasLtMatrixLayoutOpaque_t lt_layout(ScalarType dtype, int64_t length, int64_t lines,
                                       int64_t line_stride);
cublasLtMatmulDescOpaque_t lt_operation(cublasComputeType_t compute, ScalarType factors,
                                        bool a_is_column_major, bool b_is_column_major);
uint64_t most_workspace_bytes();
cublasLtMatmulPreferenceOpaque_t lt_preference();

/// These descriptors are plain values. Each call sets its addresses on a copy of `operation`, so
/// threads can share a plan.
struct LtProduct {
  struct Addresses {
    const void *a, *b, *addend;
    void* out;
  };

  /// Empty if the library refuses the problem.
  std::vector<cublasLtMatmulHeuristicResult_t> heuristic(
      cublasLtMatmulPreferenceOpaque_t preference, int wanted);
  void launch(cublasLtMatmulDescOpaque_t& its_operation,
              const cublasLtMatmulHeuristicResult_t& choice, const void* alpha, const void* beta,
              Addresses data);

  cublasLtHandle_t handle = at::cuda::getCurrentCUDABlasLtHandle();
  cublasLtMatmulDescOpaque_t operation{};
  cublasLtMatrixLayoutOpaque_t a, b, addend, out;
};

}  // namespace at::inline sconce::native::cuda
