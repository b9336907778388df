#include <ATen/native/random/Random.h>

#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <ATen/cuda/jit/KernelCache.h>
#include <ATen/math/Generators.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/cuda/random/Random.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDATry.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/internal/check/DeviceCount.h>
#include <c10/cuda/internal/device/Devices.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>
#include <c10/util/internal/Fork.h>

namespace at::inline sconce {
namespace {

Device existing_gpu(DeviceIndex index) {
  if (index == -1) return {kCUDA, c10::cuda::current_device()};
  TORCH_CHECK(index >= 0 && index < C10_COMPILE_TIME_MAX_GPUS, "there is no cuda:", int{index});
  return {kCUDA, index};
}

}  // namespace

// The memory is not from a graph's pool, and is set outside any graph.
class CUDAGeneratorImpl::DeviceCount {
 public:
  DeviceCount() {
    const c10::cuda::detail::RelaxedCaptureMode relaxed;
    address_ = c10::cuda::cuda_try<&c10::cuda::DriverAPI::cuMemAlloc>(sizeof(uint64_t));
  }
  DeviceCount(const DeviceCount&) = delete;
  DeviceCount& operator=(const DeviceCount&) = delete;

  // Freeing waits for the draws that are queued, which a capture cannot do: the next one does it.
  ~DeviceCount() {
    static auto& mutex = *new std::mutex;
    static auto& unfreed = *new std::vector<CUdeviceptr>;
    if (c10::cuda::detail::driver_is_gone() || made_in_ != c10::detail::fork_generation()) return;
    try {
      const std::scoped_lock lock(mutex);
      unfreed.push_back(address_);
      if (c10::cuda::current_stream_is_capturing()) return;
      const DeviceGuard guard(device_);
      const c10::cuda::detail::RelaxedCaptureMode relaxed;
      for (const CUdeviceptr address : std::exchange(unfreed, {}))
        C10_CUDA_CHECK_WARN(c10::cuda::driver().cuMemFree(address));
    } catch (const std::exception& error) {
      TORCH_WARN("a generator's memory was not freed: ", error.what());
    }
  }

  void set(uint64_t count) const {
    const c10::cuda::detail::RelaxedCaptureMode relaxed;
    C10_CUDA_DRIVER_CHECK(c10::cuda::driver().cuMemcpyHtoDAsync(address_, &count, sizeof(count),
                                                                CU_STREAM_PER_THREAD));
    C10_CUDA_DRIVER_CHECK(c10::cuda::driver().cuStreamSynchronize(CU_STREAM_PER_THREAD));
  }

  uint64_t get() const {
    const c10::cuda::detail::RelaxedCaptureMode relaxed;
    uint64_t count = 0;
    C10_CUDA_DRIVER_CHECK(c10::cuda::driver().cuMemcpyDtoHAsync(&count, address_, sizeof(count),
                                                                CU_STREAM_PER_THREAD));
    C10_CUDA_DRIVER_CHECK(c10::cuda::driver().cuStreamSynchronize(CU_STREAM_PER_THREAD));
    return count;
  }

  Tensor take() {
    Tensor key = native::allocate({}, kLong, device_);
    void* key_address = native::raw_data(key);
    void* parameters[] = {nullptr, &address_, static_cast<void*>(&key_address)};
    c10::cuda::launch_with_parameters(
        at::cuda::jit::get_kernel(device_.index(), native::cuda::TakeKeyVariant{}),
        {.dependent = true}, parameters, 0);
    return key;
  }

 private:
  Device device_ = existing_gpu(-1);
  uint32_t made_in_ = c10::detail::fork_generation();
  CUdeviceptr address_ = 0;
};

CUDAGeneratorImpl::CUDAGeneratorImpl(DeviceIndex index, uint64_t seed)
    : GeneratorImpl(existing_gpu(index)), seed_(seed), host_count_(math::scramble(seed)) {}

std::pair<uint64_t, Tensor> CUDAGeneratorImpl::next_key(Device device) {
  const DeviceGuard guard(device);
  const bool capturing = c10::cuda::current_stream_is_capturing();
  used_in_.store(c10::detail::fork_generation(), std::memory_order_relaxed);
  std::unique_lock lock(state_mutex_);
  if (!capturing && !on_device_) return {host_count_++, Tensor()};
  TORCH_CHECK(device == this->device(), "a generator for ", this->device(),
              " that a graph draws from cannot serve ", device);
  if (device_count_ == nullptr) device_count_ = std::make_shared<DeviceCount>();
  if (!on_device_) device_count_->set(host_count_);
  on_device_ = true;
  if (capturing) c10::cuda::keep_alive_in_graph(device_count_);
  lock.unlock();
  return {0, device_count_->take()};
}

void CUDAGeneratorImpl::restart(uint64_t seed, uint64_t offset) {
  // A child cannot use its parent's GPU.
  if (used_in_ != kUnused && used_in_ != c10::detail::fork_generation()) return;
  TORCH_CHECK(!c10::cuda::current_stream_is_capturing(),
              "a graph cannot capture the seeding of a generator: seed it before each replay");
  std::unique_lock lock(state_mutex_);
  if (on_device_) {
    // Draws that are still queued, on any stream, belong to the old sequence.
    lock.unlock();
    const DeviceGuard guard(device());
    c10::cuda::detail::wait_for_device();
    lock.lock();
    on_device_ = device_count_.use_count() > 1;
    if (on_device_) device_count_->set(math::scramble(seed) + offset);
  }
  seed_ = seed;
  host_count_ = math::scramble(seed) + offset;
}

uint64_t CUDAGeneratorImpl::current_seed() const {
  const std::scoped_lock lock(state_mutex_);
  return seed_;
}

uint64_t CUDAGeneratorImpl::get_offset() const {
  std::unique_lock lock(state_mutex_);
  const uint64_t first_key = math::scramble(seed_);
  if (!on_device_) return host_count_ - first_key;
  lock.unlock();

  const DeviceGuard guard(device());
  TORCH_CHECK(!c10::cuda::current_stream_is_capturing(),
              "reading a generator's offset waits for the GPU, which a graph cannot capture");
  c10::cuda::detail::wait_for_device();
  return device_count_->get() - first_key;
}

intrusive_ptr<GeneratorImpl> CUDAGeneratorImpl::clone() const {
  auto twin = intrusive_ptr<GeneratorImpl>::reclaim(
      new CUDAGeneratorImpl(device().index(), current_seed()));
  twin->set_offset(get_offset());
  return twin;
}

namespace native::cuda {

at::cuda::jit::KernelSource kernel_source(const TakeKeyVariant& /*variant*/) {
  return at::cuda::jit::instantiate("random/kernels/Random.cuh", "take_key",
                                    {"unsigned long long"});
}

const Generator& default_generator(Device device) {
  return at::cuda::detail::getDefaultCUDAGenerator(device.index());
}

DrawKey next_key(Device device, const OptionalGenerator& generator) {
  auto [value, on_device] =
      get_generator_or_default<CUDAGeneratorImpl>(generator, default_generator(device))
          ->next_key(device);
  return {static_cast<int64_t>(value), std::move(on_device)};
}

void seed_default_generators(uint64_t seed) {
  for (int index = 0; index < C10_COMPILE_TIME_MAX_GPUS; ++index) {
    const Device device(kCUDA, static_cast<DeviceIndex>(index));
    default_generator(device).get<CUDAGeneratorImpl>()->set_current_seed(seed);
  }
}

}  // namespace native::cuda

}  // namespace at::inline sconce

namespace at::cuda::inline sconce {

Generator detail::createCUDAGenerator(DeviceIndex index) {
  TORCH_CHECK(index < c10::cuda::device_count(), "there is no cuda:", int{index});
  return make_generator<CUDAGeneratorImpl>(index);
}

// Making them does not start CUDA.
const Generator& detail::getDefaultCUDAGenerator(DeviceIndex index) {
  using All = std::array<Generator, C10_COMPILE_TIME_MAX_GPUS>;
  static const All& generators = *new All([] {
    All all;
    for (DeviceIndex next = 0; Generator & each : all)
      each = make_generator<CUDAGeneratorImpl>(next++, 0);
    return all;
  }());
  return generators.at(existing_gpu(index).index());
}

}  // namespace at::cuda::inline sconce
