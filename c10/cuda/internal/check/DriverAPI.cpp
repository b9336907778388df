#include <c10/cuda/DriverAPI.h>

#include <c10/cuda/internal/check/DeviceCount.h>
#include <c10/cuda/internal/check/StatusCodes.h>

#include <fmt/format.h>
#include <pthread.h>

namespace c10::cuda::inline sconce {
namespace {

using Problem = VendorLibrary::Problem;

Problem problem_from(CUresult status, std::string text) {
  return {status, std::move(text), Diagnosis(StatusTraits<CUresult>::table(), status).remedy};
}

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

// The child inherits the driver's memory but not its threads, so no call may reach it.
void disable_in_child() {
  if (!DriverAPI::library.is_running()) return;
  DriverAPI::library.disable(problem_from(
      CUDA_ERROR_NOT_INITIALIZED, "this process is a fork of one that had already used CUDA"));
#define C10_FORGET(FUNCTION) driver().FUNCTION.forget();
  C10_FOR_EACH_DRIVER_FUNCTION(C10_FORGET)
#undef C10_FORGET
  detail::known_device_count.store(0);
}

std::optional<Problem> start_driver(void* handle) {
  const VendorLibrary& library = DriverAPI::library;
  const std::string path = VendorLibrary::path_of(handle);
  auto* initialise = reinterpret_cast<decltype(&cuInit)>(library.symbol_in(handle, "cuInit"));
  auto* get_version = reinterpret_cast<decltype(&cuDriverGetVersion)>(
      library.symbol_in(handle, "cuDriverGetVersion"));
  if (initialise == nullptr || get_version == nullptr) {
    return Problem{CUDA_ERROR_NO_DEVICE, fmt::format("{} is not a CUDA driver", path),
                   status_codes::kInstallDriver};
  }

  // Sconce loads CUBINs, never PTX, and any driver of the same major version runs those.
  int version = 0;
  if (get_version(&version) == CUDA_SUCCESS && version / 1000 < CUDA_VERSION / 1000) {
    return problem_from(CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER,
                        fmt::format("the driver supports CUDA {}, but NVRTC and the other "
                                    "libraries are those of CUDA {}",
                                    version_text(version), version_text(CUDA_VERSION)));
  }

  const CUresult status = initialise(0);
  if (status == CUDA_ERROR_STUB_LIBRARY) {
    return problem_from(status,
                        fmt::format("{} is the toolkit's stub, which is only for linking", path));
  }
  if (status != CUDA_SUCCESS) {
    return problem_from(status,
                        fmt::format("the driver {} does not start: {}", path,
                                    Diagnosis(StatusTraits<CUresult>::table(), status).text));
  }
  pthread_atfork(nullptr, nullptr, disable_in_child);
  return std::nullopt;
}

}  // namespace

constinit VendorLibrary DriverAPI::library{"the NVIDIA driver", "libcuda.so.1",
                                           "There is no NVIDIA driver here. Install release 580 or "
                                           "later; in a container, pass the GPU in.",
                                           start_driver};
constinit const DriverAPI DriverAPI::table{};

}  // namespace c10::cuda::inline sconce
