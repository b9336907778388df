#pragma once

#include <ATen/core/Tensor.h>

#include <memory>

namespace at::inline sconce {

/// A replay draws without the host, so a capture moves the count to the device, where replays and
/// other draws take from it in the order they run. A seed that finds no graph left brings it back.
class TORCH_API CUDAGeneratorImpl final : public GeneratorImpl {
 public:
  /// -1 is the current device.
  explicit CUDAGeneratorImpl(DeviceIndex index = -1, uint64_t seed = default_rng_seed_val);

  static DeviceType device_type() { return kCUDA; }

  void restart(uint64_t seed, uint64_t offset) override;
  uint64_t current_seed() const override;
  uint64_t get_offset() const override;
  intrusive_ptr<GeneratorImpl> clone() const override;

  /// What one random op on `device` takes from the generator: a number, or else a tensor that
  /// holds one on the device.
  std::pair<uint64_t, Tensor> next_key(Device device);

 private:
  class DeviceCount;

  static constexpr int64_t kUnused = -1;

  mutable std::mutex state_mutex_;
  uint64_t seed_;
  uint64_t host_count_;
  std::shared_ptr<DeviceCount> device_count_;  // shared with the graphs that draw from it
  bool on_device_ = false;
  std::atomic<int64_t> used_in_ = kUnused;  // a fork generation
};

}  // namespace at::inline sconce

namespace at::cuda::inline sconce::detail {

TORCH_API const Generator& getDefaultCUDAGenerator(DeviceIndex index = -1);
TORCH_API Generator createCUDAGenerator(DeviceIndex index = -1);

}  // namespace at::cuda::inline sconce::detail
