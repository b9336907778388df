#pragma once

// NCCL: its table and its check. Empty in a build without nccl.h.

#include <c10/macros/Macros.h>

#if SCONCE_WITH_NCCL

#include <c10/cuda/DriverAPI.h>

#include <nccl.h>

#include <optional>

namespace at::cuda::inline sconce {

struct TORCH_API NCCL {
  static c10::cuda::VendorLibrary library;
  static const NCCL table;
  C10_VENDOR_ENTRY(ncclGetVersion)
  C10_VENDOR_ENTRY(ncclGetLastError)
  C10_VENDOR_ENTRY(ncclGetUniqueId)
  C10_VENDOR_ENTRY(ncclCommInitRankConfig)
  C10_VENDOR_ENTRY(ncclCommGetAsyncError)
  C10_VENDOR_ENTRY(ncclCommFinalize)
  C10_VENDOR_ENTRY(ncclCommDestroy)
  C10_VENDOR_ENTRY(ncclCommAbort)
  C10_VENDOR_ENTRY(ncclAllGather)
  C10_VENDOR_ENTRY(ncclAllReduce)
  C10_VENDOR_ENTRY(ncclBroadcast)
  C10_VENDOR_ENTRY(ncclReduceScatter)
  C10_VENDOR_ENTRY(ncclSend)
  C10_VENDOR_ENTRY(ncclRecv)
  C10_VENDOR_ENTRY(ncclGroupStart)
  C10_VENDOR_ENTRY(ncclGroupEnd)
};

inline const NCCL& nccl() noexcept { return NCCL::table; }

namespace detail {

// PyTorch's check takes an optional reason, and Sconce's others any parts of a message.
inline std::string nccl_context(const std::optional<std::string>& reason) {
  return reason.value_or("");
}

template <class... Parts>
  requires(sizeof...(Parts) > 1 || !(std::convertible_to<Parts, std::optional<std::string>> && ...))
std::string nccl_context(const Parts&... parts) {
  return c10::str(parts...);
}

}  // namespace detail
}  // namespace at::cuda::inline sconce

template <>
struct TORCH_API c10::cuda::StatusTraits<ncclResult_t> : detail::EnumStatus<ncclResult_t> {
  C10_ALWAYS_INLINE static bool failed(ncclResult_t status) noexcept {
    return status != ncclSuccess && status != ncclInProgress;
  }
  static const StatusTable& table();
  static Diagnosis diagnose(ncclResult_t status);
};

#define C10D_NCCL_CHECK(EXPR, ...)           \
  C10_DETAIL_CHECK(ncclResult_t, fail, EXPR, \
                   #EXPR __VA_OPT__(, ::at::cuda::detail::nccl_context(__VA_ARGS__)))

#endif
