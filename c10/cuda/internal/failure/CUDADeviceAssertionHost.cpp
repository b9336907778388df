#include <c10/cuda/CUDADeviceAssertionHost.h>

#include <c10/cuda/internal/failure/Delivery.h>
#include <c10/cuda/internal/launch/Lane.h>
#include <c10/util/internal/Settings.h>

namespace c10::cuda::inline sconce {

CUDAKernelLaunchRegistry::CUDAKernelLaunchRegistry()
    : gather_launch_stacktrace(c10::detail::settings().launch_stack_traces) {}

CUDAKernelLaunchRegistry& CUDAKernelLaunchRegistry::get_singleton_ref() {
  static CUDAKernelLaunchRegistry registry;
  return registry;
}

bool CUDAKernelLaunchRegistry::has_failed() const {
  return !detail::undelivered_failures().empty();
}

std::pair<std::vector<DeviceAssertionsData>, std::vector<CUDAKernelLaunchInfo>>
CUDAKernelLaunchRegistry::snapshot() const {
  std::vector<DeviceAssertionsData> devices;
  const auto data_of = [&](const detail::Lane& lane) -> DeviceAssertionsData& {
    devices.resize(std::max<size_t>(devices.size(), lane.device() + 1));
    return devices[lane.device()];
  };
  for (const bool delivered : {false, true}) {
    for (const detail::Failure& failure :
         delivered ? detail::recently_delivered_failures() : detail::undelivered_failures()) {
      DeviceAssertionsData& data = data_of(*failure.lane);
      data.assertions.push_back(failure.data(delivered));
      ++data.assertion_count;
    }
  }

  std::vector<CUDAKernelLaunchInfo> launches;
  for (const detail::Lane* lane : detail::Lane::all()) {
    data_of(*lane);
    for (const detail::LaunchRecord& record : lane->records()) {
      launches.push_back(
          detail::public_info(*lane, record.id, record.info, lane->stack_trace(record.id)));
    }
  }
  return {std::move(devices), std::move(launches)};
}

std::string c10_retrieve_device_side_assertion_info() {
  std::string text;
  for (const detail::Failure& failure : detail::undelivered_failures()) {
    text += "Not yet delivered: " + failure.message() + "\n";
  }
  for (const detail::Failure& failure : detail::recently_delivered_failures()) {
    text += "Delivered: " + failure.message() + "\n";
  }
  return text;
}

}  // namespace c10::cuda::inline sconce
