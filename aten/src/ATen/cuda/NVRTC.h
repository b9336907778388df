#pragma once

// NVRTC: its table and its checks.

#include <c10/cuda/DriverAPI.h>

#include <nvrtc.h>

namespace at::cuda::inline sconce {

#define AT_DETAIL_DRIVER_ALIAS(FUNCTION) \
  const decltype(c10::cuda::DriverAPI::FUNCTION)& FUNCTION = c10::cuda::DriverAPI::table.FUNCTION;

// As in PyTorch, it offers the driver's functions too.
struct TORCH_API NVRTC {
  static c10::cuda::VendorLibrary library;
  static const NVRTC table;
  C10_VENDOR_ENTRY(nvrtcVersion)
  C10_VENDOR_ENTRY(nvrtcGetErrorString)
  C10_VENDOR_ENTRY(nvrtcGetNumSupportedArchs)
  C10_VENDOR_ENTRY(nvrtcGetSupportedArchs)
  C10_VENDOR_ENTRY(nvrtcCreateProgram)
  C10_VENDOR_ENTRY(nvrtcDestroyProgram)
  C10_VENDOR_ENTRY(nvrtcCompileProgram)
  C10_VENDOR_ENTRY(nvrtcGetProgramLogSize)
  C10_VENDOR_ENTRY(nvrtcGetProgramLog)
  C10_VENDOR_ENTRY(nvrtcGetCUBINSize)
  C10_VENDOR_ENTRY(nvrtcGetCUBIN)
  C10_VENDOR_ENTRY(nvrtcGetPTXSize)
  C10_VENDOR_ENTRY(nvrtcGetPTX)
  C10_VENDOR_ENTRY(nvrtcAddNameExpression)
  C10_VENDOR_ENTRY(nvrtcGetLoweredName)
  C10_FOR_EACH_DRIVER_FUNCTION(AT_DETAIL_DRIVER_ALIAS)
};

#undef AT_DETAIL_DRIVER_ALIAS

inline const NVRTC& nvrtc() noexcept { return NVRTC::table; }

// The outcome of nvrtcCompileProgram, with the program whose log explains a failure.
struct NVRTCCompilation {
  nvrtcResult status;
  nvrtcProgram program;
};

}  // namespace at::cuda::inline sconce

template <>
struct TORCH_API c10::cuda::StatusTraits<nvrtcResult> : detail::EnumStatus<nvrtcResult> {
  static const StatusTable& table();
  static Diagnosis diagnose(nvrtcResult status);
};

template <>
struct TORCH_API c10::cuda::StatusTraits<at::cuda::NVRTCCompilation> {
  using Status = at::cuda::NVRTCCompilation;
  C10_ALWAYS_INLINE static bool failed(Status result) { return result.status != NVRTC_SUCCESS; }
  static Diagnosis diagnose(Status result);
};

#define AT_CUDA_NVRTC_CHECK(EXPR, ...) \
  C10_DETAIL_CHECK(nvrtcResult, fail, EXPR, #EXPR __VA_OPT__(, ) __VA_ARGS__)

// For nvrtcCompileProgram: a failure carries PROGRAM's log, which quotes each offending line.
#define AT_CUDA_NVRTC_CHECK_COMPILE(EXPR, PROGRAM, ...)                           \
  C10_DETAIL_CHECK(auto, fail, (::at::cuda::NVRTCCompilation{(EXPR), (PROGRAM)}), \
                   #EXPR __VA_OPT__(, ) __VA_ARGS__)
