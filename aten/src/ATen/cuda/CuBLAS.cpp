#include <ATen/cuda/CuBLAS.h>

namespace at::cuda::inline sconce {

constexpr const char* kInstallCublas =
    "Install CUDA 13's cuBLAS, or add the folder that holds it to LD_LIBRARY_PATH.";

constinit VendorLibrary CuBLASLt::library{"cuBLASLt", "libcublasLt.so.13", kInstallCublas};
constinit const CuBLASLt CuBLASLt::table{};
constinit VendorLibrary CuBLAS::library{"cuBLAS", "libcublas.so.13", kInstallCublas};
constinit const CuBLAS CuBLAS::table{};

}  // namespace at::cuda::inline sconce

namespace c10::cuda::inline sconce {
namespace {

constexpr const char* kAskForLog = "CUBLASLT_LOG_LEVEL=1 makes cuBLASLt print its reason.";

constexpr StatusInfo kCublasStatuses[] = {
    {0, "CUBLAS_STATUS_SUCCESS", "no error"},
    {1, "CUBLAS_STATUS_NOT_INITIALIZED", "the library is not initialised",
     "The handle was not created, or creating it found no device or no memory.",
     StatusKind::Unavailable},
    {3, "CUBLAS_STATUS_ALLOC_FAILED", "out of memory", "Free tensors or use a smaller batch.",
     StatusKind::OutOfMemory},
    {7, "CUBLAS_STATUS_INVALID_VALUE", "invalid argument", kAskForLog},
    {8, "CUBLAS_STATUS_ARCH_MISMATCH", "the GPU lacks a feature that the call needs"},
    {11, "CUBLAS_STATUS_MAPPING_ERROR", "device memory could not be accessed"},
    {13, "CUBLAS_STATUS_EXECUTION_FAILED", "a kernel failed to run"},
    {14, "CUBLAS_STATUS_INTERNAL_ERROR", "internal error"},
    {15, "CUBLAS_STATUS_NOT_SUPPORTED",
     "this combination of types, sizes and alignments is not supported", kAskForLog},
    {16, "CUBLAS_STATUS_LICENSE_ERROR", "licence error"},
};

}  // namespace

const StatusTable& StatusTraits<cublasStatus_t>::table() {
  static constexpr StatusTable kTable{"cuBLAS", true, detail::throw_as<CuBLASError>,
                                      kCublasStatuses};
  return kTable;
}

Diagnosis StatusTraits<cublasStatus_t>::diagnose(cublasStatus_t status) {
  return {table(), status};
}

}  // namespace c10::cuda::inline sconce
