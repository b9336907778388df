#pragma once

// The CUDA driver: its table and its check.

#include <c10/cuda/detail/CUDACheck.h>
#include <c10/cuda/detail/VendorTable.h>

#include <cuda.h>

// clang-format off
#define C10_FOR_EACH_DRIVER_FUNCTION(_)                                                           \
  _(cuDriverGetVersion) _(cuGetErrorName) _(cuGetErrorString) _(cuLogsDumpToMemory)               \
  _(cuDeviceGet) _(cuDeviceGetCount) _(cuDeviceGetName) _(cuDeviceGetUuid)                        \
  _(cuDeviceGetAttribute) _(cuDeviceTotalMem) _(cuDeviceCanAccessPeer)                            \
  _(cuDevicePrimaryCtxRetain) _(cuDevicePrimaryCtxGetState)                                       \
  _(cuCtxGetCurrent) _(cuCtxSetCurrent) _(cuCtxGetDevice) _(cuCtxSynchronize)                     \
  _(cuCtxGetStreamPriorityRange) _(cuCtxEnablePeerAccess)                                         \
  _(cuMemAlloc) _(cuMemFree) _(cuMemGetInfo) _(cuMemHostAlloc) _(cuMemFreeHost)                   \
  _(cuMemHostGetDevicePointer) _(cuMemHostRegister) _(cuMemHostUnregister)                        \
  _(cuPointerGetAttributes)                                                                       \
  _(cuMemcpyAsync) _(cuMemcpyHtoDAsync) _(cuMemcpyDtoHAsync) _(cuMemcpyDtoDAsync)                 \
  _(cuMemcpyPeerAsync) _(cuMemcpy2DAsync) _(cuMemsetD8Async) _(cuMemsetD16Async)                  \
  _(cuMemsetD32Async)                                                                             \
  _(cuStreamCreate) _(cuStreamCreateWithPriority) _(cuStreamDestroy) _(cuStreamQuery)             \
  _(cuStreamSynchronize) _(cuStreamWaitEvent) _(cuStreamGetPriority) _(cuStreamGetId)             \
  _(cuStreamWriteValue32) _(cuStreamWriteValue64) _(cuStreamAddCallback)                          \
  _(cuEventCreate) _(cuEventDestroy) _(cuEventRecord) _(cuEventRecordWithFlags) _(cuEventQuery)   \
  _(cuEventSynchronize) _(cuEventElapsedTime)                                                     \
  _(cuLibraryLoadData) _(cuLibraryUnload) _(cuLibraryGetKernel) _(cuLibraryGetKernelCount)        \
  _(cuLibraryEnumerateKernels) _(cuKernelGetFunction) _(cuKernelGetName) _(cuKernelGetAttribute)  \
  _(cuKernelSetAttribute) _(cuKernelGetParamInfo)                                                 \
  _(cuModuleLoadData) _(cuModuleLoadDataEx) _(cuModuleUnload) _(cuModuleGetFunction)              \
  _(cuFuncGetAttribute) _(cuFuncSetAttribute) _(cuFuncGetName) _(cuFuncGetParamInfo)              \
  _(cuFuncSetCacheConfig)                                                                         \
  _(cuLaunchKernel) _(cuLaunchKernelEx) _(cuLaunchCooperativeKernel) _(cuLaunchHostFunc)          \
  _(cuOccupancyMaxActiveBlocksPerMultiprocessor) _(cuOccupancyMaxPotentialBlockSize)              \
  _(cuOccupancyMaxActiveClusters) _(cuTensorMapEncodeTiled)                                       \
  _(cuStreamBeginCapture) _(cuStreamEndCapture) _(cuStreamIsCapturing) _(cuStreamGetCaptureInfo)  \
  _(cuThreadExchangeStreamCaptureMode)                                                            \
  _(cuGraphCreate) _(cuGraphDestroy) _(cuGraphInstantiate) _(cuGraphUpload) _(cuGraphLaunch)      \
  _(cuGraphExecDestroy) _(cuGraphGetNodes) _(cuGraphGetEdges) _(cuGraphNodeGetType)               \
  _(cuGraphAddKernelNode) _(cuGraphAddHostNode) _(cuGraphKernelNodeGetParams)                     \
  _(cuGraphExecKernelNodeSetParams) _(cuGraphDebugDotPrint)                                       \
  _(cuGraphAddDependencies) _(cuGraphNodeGetDependencies) _(cuGraphKernelNodeSetAttribute)        \
  _(cuGraphHostNodeGetParams) _(cuGraphHostNodeSetParams)                                         \
  _(cuTensorMapEncodeIm2col) _(cuTensorMapReplaceAddress) _(cuStreamBatchMemOp)                   \
  _(cuUserObjectCreate) _(cuUserObjectRelease) _(cuGraphRetainUserObject)
// clang-format on

namespace c10::cuda::inline sconce {

struct C10_API DriverAPI {
  static VendorLibrary library;
  static const DriverAPI table;
  C10_FOR_EACH_DRIVER_FUNCTION(C10_VENDOR_ENTRY)
};

// The first call through the table loads and initialises the driver.
inline const DriverAPI& driver() noexcept { return DriverAPI::table; }

template <>
struct C10_API StatusTraits<CUresult> : detail::EnumStatus<CUresult> {
  static const StatusTable& table();
  static Diagnosis diagnose(CUresult status);
};

inline CUdeviceptr device_address(const void* pointer) noexcept {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

}  // namespace c10::cuda::inline sconce

#define C10_CUDA_DRIVER_CHECK(EXPR, ...) \
  C10_DETAIL_CHECK(CUresult, fail, EXPR, #EXPR __VA_OPT__(, ) __VA_ARGS__)
