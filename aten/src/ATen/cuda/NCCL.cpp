#include <ATen/cuda/NCCL.h>

#if SCONCE_WITH_NCCL

namespace at::cuda::inline sconce {

constinit VendorLibrary NCCL::library{
    "NCCL", "libnccl.so.2",
    "Process groups need NCCL 2. Install it, or add the folder that holds it to LD_LIBRARY_PATH."};
constinit const NCCL NCCL::table{};

}  // namespace at::cuda::inline sconce

namespace c10::cuda::inline sconce {

const StatusTable& StatusTraits<ncclResult_t>::table() {
  static constexpr const char* kAsk = "The communicator is lost. NCCL_DEBUG=WARN prints the cause.";
  static constexpr StatusInfo kRows[] = {
      {ncclSuccess, "ncclSuccess", "no error"},
      {ncclUnhandledCudaError, "ncclUnhandledCudaError", "a call of CUDA failed", kAsk},
      {ncclSystemError, "ncclSystemError", "a call of the system or the network failed", kAsk},
      {ncclInternalError, "ncclInternalError", "an internal check failed", kAsk},
      {ncclInvalidArgument, "ncclInvalidArgument", "an argument is invalid",
       "The communicator is still usable."},
      {ncclInvalidUsage, "ncclInvalidUsage", "the calls do not fit together",
       "The communicator is lost. A usual cause is two ranks on one GPU."},
      {ncclRemoteError, "ncclRemoteError", "a peer has exited, or the network has failed",
       "The communicator is lost. The ranks that remain can form a new one."},
      {ncclInProgress, "ncclInProgress", "the call is still at work",
       "This is no error: poll ncclCommGetAsyncError."}};
  static constexpr StatusTable kTable{"NCCL", true, detail::throw_as<NCCLError>, kRows};
  return kTable;
}

Diagnosis StatusTraits<ncclResult_t>::diagnose(ncclResult_t status) {
  Diagnosis diagnosis(table(), status);
  if (at::cuda::NCCL::library.problem() != nullptr) return diagnosis;
  // It is one buffer for the process, which nothing clears.
  const char* const last = at::cuda::nccl().ncclGetLastError(nullptr);
  if (last != nullptr && *last != '\0') diagnosis.reason = str("NCCL's latest warning: ", last);
  return diagnosis;
}

}  // namespace c10::cuda::inline sconce

#endif
