#include <ATen/native/random/Random.h>

#include <ATen/cuda/jit/KernelCache.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/cuda/random/Random.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDATry.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/internal/device/Devices.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>
#include <c10/util/internal/Fork.h>

#include <mutex>

namespace at::inline sconce::native::cuda {
namespace {

// A replay draws without the host, so a capture moves the count to the device, where replays and
// other draws take from it in the order they run. A seed that finds no graph left brings it back.
class DeviceGenerator {
 public:
  DrawKey next_key(Device device) {
    const DeviceGuard guard(device);
    const bool capturing = c10::cuda::current_stream_is_capturing();
    used_in_.store(c10::detail::fork_generation(), std::memory_order_relaxed);
    {
      const std::scoped_lock lock(mutex_);
      if (!capturing && !on_device_) return {.value = static_cast<int64_t>(host_count_++)};
      if (!on_device_) copy_count_to_device();
      on_device_ = true;
      if (capturing) c10::cuda::keep_alive_in_graph(held_by_graphs_);
    }
    Tensor key = allocate({}, kLong, device);
    void* key_address = raw_data(key);
    void* parameters[] = {nullptr, &device_count_, static_cast<void*>(&key_address)};
    c10::cuda::launch_with_parameters(at::cuda::jit::get_kernel(device.index(), TakeKeyVariant{}),
                                      {.dependent = true}, parameters, 0);
    return {.on_device = std::move(key)};
  }

  void restart(Device device, uint64_t first_key) {
    // A child cannot use its parent's GPU.
    if (used_in_ != kUnused && used_in_ != c10::detail::fork_generation()) return;
    std::unique_lock lock(mutex_);
    host_count_ = first_key;
    if (!on_device_) return;
    lock.unlock();

    // Draws that are still queued, on any stream, belong to the old sequence.
    const DeviceGuard guard(device);
    if (!c10::cuda::current_stream_is_capturing()) c10::cuda::detail::wait_for_device();
    lock.lock();
    on_device_ = held_by_graphs_.use_count() > 1;
    if (on_device_) copy_count_to_device();
  }

 private:
  static constexpr int64_t kUnused = -1;

  // The memory is not from a graph's pool, and is set outside any graph.
  void copy_count_to_device() {
    using c10::cuda::driver;
    const c10::cuda::detail::RelaxedCaptureMode relaxed;
    if (device_count_ == 0) {
      device_count_ = c10::cuda::cuda_try<&c10::cuda::DriverAPI::cuMemAlloc>(sizeof(host_count_));
    }
    C10_CUDA_DRIVER_CHECK(driver().cuMemcpyHtoDAsync(device_count_, &host_count_,
                                                     sizeof(host_count_), CU_STREAM_PER_THREAD));
    C10_CUDA_DRIVER_CHECK(driver().cuStreamSynchronize(CU_STREAM_PER_THREAD));
  }

  std::mutex mutex_;
  uint64_t host_count_ = 0;
  CUdeviceptr device_count_ = 0;
  bool on_device_ = false;
  const std::shared_ptr<const void> held_by_graphs_ = std::make_shared<char>();
  std::atomic<int64_t> used_in_ = kUnused;  // a fork generation
};

DeviceGenerator& generator_of(Device device) {
  static auto& generators = *new std::array<DeviceGenerator, C10_COMPILE_TIME_MAX_GPUS>;
  return generators.at(device.index());
}

}  // namespace

at::cuda::jit::KernelSource kernel_source(const TakeKeyVariant& /*variant*/) {
  return at::cuda::jit::instantiate("random/kernels/Random.cuh", "take_key",
                                    {"unsigned long long"});
}

DrawKey next_key(Device device) { return generator_of(device).next_key(device); }

void restart_generators(uint64_t first_key) {
  for (int index = 0; index < C10_COMPILE_TIME_MAX_GPUS; ++index) {
    const Device device(kCUDA, static_cast<DeviceIndex>(index));
    generator_of(device).restart(device, first_key);
  }
}

}  // namespace at::inline sconce::native::cuda
