#pragma once

// cuDNN's backend API: its table, its handle and its check. C10_CUDA_ERROR_HANDLED, around a call
// that may refuse, also drops cuDNN's message, which would otherwise explain a later failure.

#include <c10/cuda/DriverAPI.h>

#include <cudnn_graph.h>

#include <string>
#include <vector>

namespace at::cuda::inline sconce {

struct TORCH_API CuDNN {
  static c10::cuda::VendorLibrary library;
  static const CuDNN table;
  C10_VENDOR_ENTRY(cudnnGetVersion)
  C10_VENDOR_ENTRY(cudnnGetLastErrorString)
  C10_VENDOR_ENTRY(cudnnCreate)
  C10_VENDOR_ENTRY(cudnnSetStream)
  C10_VENDOR_ENTRY(cudnnBackendCreateDescriptor)
  C10_VENDOR_ENTRY(cudnnBackendDestroyDescriptor)
  C10_VENDOR_ENTRY(cudnnBackendSetAttribute)
  C10_VENDOR_ENTRY(cudnnBackendGetAttribute)
  C10_VENDOR_ENTRY(cudnnBackendFinalize)
  C10_VENDOR_ENTRY(cudnnBackendExecute)
};

inline const CuDNN& cudnn() noexcept { return CuDNN::table; }

// This thread's handle for the current device, bound to the current stream.
TORCH_API cudnnHandle_t getCurrentCuDNNHandle();

// The parts of cuDNN that this process has loaded so far.
TORCH_API std::vector<std::string> loaded_cudnn_files();

}  // namespace at::cuda::inline sconce

template <>
struct TORCH_API c10::cuda::StatusTraits<cudnnStatus_t> : detail::EnumStatus<cudnnStatus_t> {
  static const StatusTable& table();
  static Diagnosis diagnose(cudnnStatus_t status);
};

#define AT_CUDNN_CHECK(EXPR, ...) \
  C10_DETAIL_CHECK(cudnnStatus_t, fail, EXPR, #EXPR __VA_OPT__(, ) __VA_ARGS__)
