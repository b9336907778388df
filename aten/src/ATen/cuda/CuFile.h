#pragma once

// cuFile: its table and its checks. Empty in a build without cufile.h.

#include <c10/macros/Macros.h>

#if SCONCE_WITH_CUFILE

#include <c10/cuda/DriverAPI.h>

#include <cufile.h>
#include <sys/types.h>

#include <cstddef>

namespace at::cuda::inline sconce {

struct TORCH_API CuFile {
  static c10::cuda::VendorLibrary library;
  static const CuFile table;
  C10_VENDOR_ENTRY(cuFileGetVersion)
  C10_VENDOR_ENTRY(cuFileDriverOpen)
  C10_VENDOR_ENTRY(cuFileHandleRegister)
  C10_VENDOR_ENTRY(cuFileHandleDeregister)
  C10_VENDOR_ENTRY(cuFileBufRegister)
  C10_VENDOR_ENTRY(cuFileBufDeregister)
  C10_VENDOR_ENTRY(cuFileRead)
  C10_VENDOR_ENTRY(cuFileWrite)
  C10_VENDOR_ENTRY(cuFileReadAsync)
  C10_VENDOR_ENTRY(cuFileWriteAsync)
};

inline const CuFile& cufile() noexcept { return CuFile::table; }

// What cuFileRead or cuFileWrite returned: a count, -1 with errno, or a negated cuFile code.
struct CuFileCount {
  ssize_t count;
  size_t at_least;
};

// What cuFileReadAsync or cuFileWriteAsync delivered: a count, or a negated errno or cuFile code.
struct CuFileAsyncCount {
  ssize_t count;
  size_t at_least;
};

namespace detail {

template <class Count>
struct TORCH_API CuFileCountStatus{C10_ALWAYS_INLINE static bool failed(Count result) noexcept {
    return result.count < 0 || static_cast<size_t>(result.count) < result.at_least;
}
};  // namespace at::cuda::inline sconce

}  // namespace detail
}  // namespace at::cuda::inline sconce

template <>
struct TORCH_API c10::cuda::StatusTraits<CUfileError_t> {
  C10_ALWAYS_INLINE static bool failed(CUfileError_t status) noexcept {
    return status.err != CU_FILE_SUCCESS;
  }
  static const StatusTable& table();
  static bool is_out_of_memory(CUfileError_t status);
  static Diagnosis diagnose(CUfileError_t status);
};

template <>
struct TORCH_API c10::cuda::StatusTraits<at::cuda::CuFileCount>
    : at::cuda::detail::CuFileCountStatus<at::cuda::CuFileCount> {
  static Diagnosis diagnose(at::cuda::CuFileCount result);
};

template <>
struct TORCH_API c10::cuda::StatusTraits<at::cuda::CuFileAsyncCount>
    : at::cuda::detail::CuFileCountStatus<at::cuda::CuFileAsyncCount> {
  static Diagnosis diagnose(at::cuda::CuFileAsyncCount result);
};

#define AT_CUFILE_CHECK(EXPR, ...) \
  C10_DETAIL_CHECK(CUfileError_t, fail, EXPR, #EXPR __VA_OPT__(, ) __VA_ARGS__)

// Throws unless EXPR moved AT_LEAST bytes. A loop that goes on after a short count passes 1.
#define AT_CUFILE_CHECK_BYTES(EXPR, AT_LEAST, ...)                                               \
  C10_DETAIL_CHECK(auto, fail, (::at::cuda::CuFileCount{(EXPR), static_cast<size_t>(AT_LEAST)}), \
                   #EXPR __VA_OPT__(, ) __VA_ARGS__)

// The same for the count of a stream-ordered transfer, once its stream has completed.
#define AT_CUFILE_CHECK_ASYNC_BYTES(EXPR, AT_LEAST, ...)                                  \
  C10_DETAIL_CHECK(auto, fail,                                                            \
                   (::at::cuda::CuFileAsyncCount{(EXPR), static_cast<size_t>(AT_LEAST)}), \
                   #EXPR __VA_OPT__(, ) __VA_ARGS__)

#endif
