#include <ATen/cuda/NVRTC.h>

#include <ATen/Context.h>

#include <fmt/format.h>

#include <string>

namespace at::cuda::inline sconce {

constinit VendorLibrary NVRTC::library{
    "NVRTC", "libnvrtc.so.13",
    "Install CUDA 13's NVRTC, or add the folder that holds it to LD_LIBRARY_PATH."};
constinit const NVRTC NVRTC::table{};

}  // namespace at::cuda::inline sconce

const at::cuda::NVRTC& at::Context::getNVRTC() { return at::cuda::nvrtc(); }

namespace c10::cuda::inline sconce {
namespace {

using at::cuda::NVRTC;
using at::cuda::nvrtc;

// Sconce's own names, because some releases of NVRTC give a wrong one for code 7.
constexpr StatusInfo kNvrtcStatuses[] = {
    {0, "NVRTC_SUCCESS", "no error"},
    {1, "NVRTC_ERROR_OUT_OF_MEMORY", "out of memory", "The compiler ran out of host memory.",
     StatusKind::OutOfMemory},
    {2, "NVRTC_ERROR_PROGRAM_CREATION_FAILURE", "the program could not be created"},
    {3, "NVRTC_ERROR_INVALID_INPUT", "invalid input"},
    {4, "NVRTC_ERROR_INVALID_PROGRAM", "invalid program"},
    {5, "NVRTC_ERROR_INVALID_OPTION", "invalid option",
     "An architecture that is too old or too new for this NVRTC is the usual cause."},
    {6, "NVRTC_ERROR_COMPILATION", "compilation failed", "The log quotes each line at fault."},
    {7, "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE", "the builtins library could not be used",
     "Put libnvrtc-builtins, of the same version as libnvrtc, on LD_LIBRARY_PATH."},
    {8, "NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION",
     "a name expression was added after compiling"},
    {9, "NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION",
     "a lowered name was asked for before compiling"},
    {10, "NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID", "invalid name expression"},
    {11, "NVRTC_ERROR_INTERNAL_ERROR", "internal error"},
    {12, "NVRTC_ERROR_TIME_FILE_WRITE_FAILED", "the timing file could not be written"},
    {13, "NVRTC_ERROR_NO_PCH_CREATE_ATTEMPTED", "no precompiled header was attempted"},
    {14, "NVRTC_ERROR_PCH_CREATE_HEAP_EXHAUSTED", "the heap for precompiled headers is full"},
    {15, "NVRTC_ERROR_PCH_CREATE", "a precompiled header could not be created"},
    {16, "NVRTC_ERROR_CANCELLED", "compilation was cancelled"},
    {17, "NVRTC_ERROR_TIME_TRACE_FILE_WRITE_FAILED", "the time trace could not be written"},
};

std::string builtins_file() {
  int major = 0;
  int minor = 0;
  if (NVRTC::library.is_running() && nvrtc().nvrtcVersion(&major, &minor) == NVRTC_SUCCESS) {
    return fmt::format("{} needs libnvrtc-builtins.so.{}.{}", NVRTC::library.path(), major, minor);
  }
  return "NVRTC needs libnvrtc-builtins.so";
}

std::string log_of(nvrtcProgram program) {
  size_t size = 0;
  if (nvrtc().nvrtcGetProgramLogSize(program, &size) != NVRTC_SUCCESS || size <= 1) return {};
  std::string log(size, '\0');
  if (nvrtc().nvrtcGetProgramLog(program, log.data()) != NVRTC_SUCCESS) return {};
  log.pop_back();
  return log;
}

}  // namespace

const StatusTable& StatusTraits<nvrtcResult>::table() {
  static constexpr StatusTable kTable{"NVRTC", false, detail::throw_as<NVRTCError>, kNvrtcStatuses};
  return kTable;
}

Diagnosis StatusTraits<nvrtcResult>::diagnose(nvrtcResult status) {
  Diagnosis diagnosis(table(), status);
  if (status == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE) diagnosis.reason = builtins_file();
  return diagnosis;
}

Diagnosis StatusTraits<at::cuda::NVRTCCompilation>::diagnose(Status result) {
  Diagnosis diagnosis = StatusTraits<nvrtcResult>::diagnose(result.status);
  if (diagnosis.reason.empty()) diagnosis.reason = log_of(result.program);
  if (result.status == NVRTC_ERROR_COMPILATION) diagnosis.remedy.clear();
  return diagnosis;
}

}  // namespace c10::cuda::inline sconce
