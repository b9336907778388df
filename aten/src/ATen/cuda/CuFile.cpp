#include <ATen/cuda/CuFile.h>

#if SCONCE_WITH_CUFILE

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace at::cuda::inline sconce {

constinit VendorLibrary CuFile::library{
    "cuFile", "libcufile.so.0",
    "Install CUDA 13's cuFile, or add the folder that holds it to LD_LIBRARY_PATH."};
constinit const CuFile CuFile::table{};

}  // namespace at::cuda::inline sconce

namespace c10::cuda::inline sconce {
namespace {

constexpr StatusInfo row(int32_t code, const char* name, const char* text) {
  switch (code) {
    case CU_FILE_DRIVER_NOT_INITIALIZED:
    case CU_FILE_NVFS_SETUP_ERROR:
      return {code, name, text, "Load nvidia-fs, or set allow_compat_mode in cufile.json.",
              StatusKind::Unavailable};
    case CU_FILE_NOMEM_ERROR:
    case CU_FILE_GPU_MEMORY_PINNING_FAILED:
      return {code, name, text, "Register smaller buffers.", StatusKind::OutOfMemory};
    case CU_FILE_HANDLE_NOT_REGISTERED:
      return {code, name, text,
              "cufile.log has the reason. In a container, cuFile needs /run/udev to be mounted."};
    default:
      return {code, name, text};
  }
}

#define CUFILE_OP(CODE, NAME, TEXT) row(CODE, #NAME, #TEXT),
constexpr StatusInfo kCuFileStatuses[] = {CUFILEOP_STATUS_ENTRIES};
#undef CUFILE_OP

Diagnosis diagnose_errno(int error) {
  static constexpr StatusTable kErrnoTable{"POSIX", true, detail::throw_as<CuFileError>, {}};
  Diagnosis diagnosis(kErrnoTable, error);
  if (const char* name = strerrorname_np(error)) diagnosis.name = name;
  diagnosis.text = std::generic_category().message(error);
  diagnosis.reason = "reported by cuFile";
  if (error == ENOMEM) diagnosis.kind = StatusKind::OutOfMemory;
  return diagnosis;
}

// Magnitudes up to 5000 are errno values, and those above it are cuFile's own.
Diagnosis diagnose_count(ssize_t count, size_t at_least) {
  const StatusTable& table = StatusTraits<CUfileError_t>::table();
  if (count < 0) {
    const auto code = static_cast<int32_t>(-std::max<ssize_t>(count, -INT32_MAX));
    return code > CUFILEOP_BASE_ERR ? Diagnosis(table, code) : diagnose_errno(code);
  }
  Diagnosis diagnosis(table, CU_FILE_IO_ERROR);
  diagnosis.text = "short transfer";
  diagnosis.reason = fmt::format("moved {} of {} bytes", count, at_least);
  diagnosis.remedy = "The file ends too soon, or the disk is full.";
  return diagnosis;
}

}  // namespace

const StatusTable& StatusTraits<CUfileError_t>::table() {
  static constexpr StatusTable kTable{"cuFile", true, detail::throw_as<CuFileError>,
                                      kCuFileStatuses};
  return kTable;
}

bool StatusTraits<CUfileError_t>::is_out_of_memory(CUfileError_t status) {
  return diagnose(status).kind == StatusKind::OutOfMemory;
}

Diagnosis StatusTraits<CUfileError_t>::diagnose(CUfileError_t status) {
  if (status.err != CU_FILE_CUDA_DRIVER_ERROR || status.cu_err == CUDA_SUCCESS) {
    return {table(), status.err};
  }
  Diagnosis diagnosis = StatusTraits<CUresult>::diagnose(status.cu_err);
  diagnosis.reason = "reported by cuFile (CU_FILE_CUDA_DRIVER_ERROR, 5011)";
  return diagnosis;
}

Diagnosis StatusTraits<at::cuda::CuFileCount>::diagnose(at::cuda::CuFileCount result) {
  return result.count == -1 ? diagnose_errno(errno) : diagnose_count(result.count, result.at_least);
}

Diagnosis StatusTraits<at::cuda::CuFileAsyncCount>::diagnose(at::cuda::CuFileAsyncCount result) {
  return diagnose_count(result.count, result.at_least);
}

}  // namespace c10::cuda::inline sconce

#endif
