#pragma once

// cuBLASLt and cuBLAS: their tables, their handles and their check.

#include <c10/cuda/DriverAPI.h>

#include <cublasLt.h>
#include <cublas_v2.h>

namespace at::cuda::inline sconce {

struct TORCH_API CuBLASLt {
  static c10::cuda::VendorLibrary library;
  static const CuBLASLt table;
  C10_VENDOR_ENTRY(cublasLtCreate)
  C10_VENDOR_ENTRY(cublasLtDestroy)
  C10_VENDOR_ENTRY(cublasLtGetVersion)
  C10_VENDOR_ENTRY(cublasLtMatmul)
  C10_VENDOR_ENTRY(cublasLtMatmulDescInit_internal)
  C10_VENDOR_ENTRY(cublasLtMatrixLayoutInit_internal)
  C10_VENDOR_ENTRY(cublasLtMatmulPreferenceInit_internal)
  C10_VENDOR_ENTRY(cublasLtMatmulDescCreate)
  C10_VENDOR_ENTRY(cublasLtMatmulDescDestroy)
  C10_VENDOR_ENTRY(cublasLtMatmulDescSetAttribute)
  C10_VENDOR_ENTRY(cublasLtMatrixLayoutCreate)
  C10_VENDOR_ENTRY(cublasLtMatrixLayoutDestroy)
  C10_VENDOR_ENTRY(cublasLtMatrixLayoutSetAttribute)
  C10_VENDOR_ENTRY(cublasLtMatmulPreferenceCreate)
  C10_VENDOR_ENTRY(cublasLtMatmulPreferenceDestroy)
  C10_VENDOR_ENTRY(cublasLtMatmulPreferenceSetAttribute)
  C10_VENDOR_ENTRY(cublasLtMatmulAlgoGetHeuristic)
  C10_VENDOR_ENTRY(cublasLtMatmulAlgoCheck)
  C10_VENDOR_ENTRY(cublasLtMatmulAlgoGetIds)
  C10_VENDOR_ENTRY(cublasLtMatmulAlgoInit)
  C10_VENDOR_ENTRY(cublasLtMatmulAlgoCapGetAttribute)
  C10_VENDOR_ENTRY(cublasLtMatmulAlgoConfigGetAttribute)
  C10_VENDOR_ENTRY(cublasLtMatmulAlgoConfigSetAttribute)
};

// Sconce computes with cuBLASLt. This is only what it takes to give users a classic handle.
struct TORCH_API CuBLAS {
  static c10::cuda::VendorLibrary library;
  static const CuBLAS table;
  C10_VENDOR_ENTRY(cublasCreate)
  C10_VENDOR_ENTRY(cublasGetProperty)
  C10_VENDOR_ENTRY(cublasSetStream)
  C10_VENDOR_ENTRY(cublasSetMathMode)
  C10_VENDOR_ENTRY(cublasSetPointerMode)
};

inline const CuBLASLt& cublaslt() noexcept { return CuBLASLt::table; }
inline const CuBLAS& cublas() noexcept { return CuBLAS::table; }

// The current device's handle. All threads share it.
TORCH_API cublasLtHandle_t getCurrentCUDABlasLtHandle();
// This thread's handle for the current device, bound to the current stream.
TORCH_API cublasHandle_t getCurrentCUDABlasHandle();

}  // namespace at::cuda::inline sconce

template <>
struct TORCH_API c10::cuda::StatusTraits<cublasStatus_t> : detail::EnumStatus<cublasStatus_t> {
  static const StatusTable& table();
  static Diagnosis diagnose(cublasStatus_t status);
};

#define TORCH_CUDABLAS_CHECK(EXPR, ...) \
  C10_DETAIL_CHECK(cublasStatus_t, fail, EXPR, #EXPR __VA_OPT__(, ) __VA_ARGS__)
