#include <ATen/native/Random.h>

#include <ATen/FromData.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDALaunch.h>
#include <c10/cuda/CUDATry.h>
#include <c10/cuda/DriverAPI.h>

namespace at::inline sconce::native::cuda {

Tensor key_for_replays(Device device, int64_t key) {
  using c10::cuda::driver;
  const DeviceGuard guard(device);
  if (!c10::cuda::current_stream_is_capturing()) return {};

  // Not from the graph's pool, whose blocks other ops of the graph reuse, and set outside the
  // graph.
  const c10::cuda::detail::RelaxedCaptureMode relaxed;
  const CUdeviceptr address = c10::cuda::cuda_try<&c10::cuda::DriverAPI::cuMemAlloc>(sizeof(key));
  const auto release = [address](void* /*data*/) {
    const c10::cuda::detail::RelaxedCaptureMode relaxed_again;
    C10_CUDA_CHECK_WARN(driver().cuMemFree(address));
  };
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  Tensor counter =
      from_blob(reinterpret_cast<void*>(address), {}, release, TensorOptions(device).dtype(kLong));
  C10_CUDA_DRIVER_CHECK(
      driver().cuMemcpyHtoDAsync(address, &key, sizeof(key), CU_STREAM_PER_THREAD));
  C10_CUDA_DRIVER_CHECK(driver().cuStreamSynchronize(CU_STREAM_PER_THREAD));
  c10::cuda::keep_alive_in_graph(std::make_shared<Tensor>(counter));
  // Far apart, so that replays do not run into the keys of the draws that follow.
  constexpr int64_t kStepPerReplay = (int64_t{1} << 40) + 1;
  return counter.add_(kStepPerReplay);
}

}  // namespace at::inline sconce::native::cuda
