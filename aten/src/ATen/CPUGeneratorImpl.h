#pragma once

#include <ATen/core/Generator.h>

namespace at::inline sconce {

class TORCH_API CPUGeneratorImpl final : public GeneratorImpl {
 public:
  explicit CPUGeneratorImpl(uint64_t seed = default_rng_seed_val);

  static DeviceType device_type() { return kCPU; }

  void restart(uint64_t seed, uint64_t offset) override;
  uint64_t current_seed() const override { return seed_; }
  uint64_t get_offset() const override;
  intrusive_ptr<GeneratorImpl> clone() const override;

  /// What one random op takes from the generator.
  uint64_t next_key() { return next_key_.fetch_add(1, std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> seed_;
  std::atomic<uint64_t> next_key_;
};

}  // namespace at::inline sconce

namespace at::detail::inline sconce {

TORCH_API const Generator& getDefaultCPUGenerator();
TORCH_API Generator createCPUGenerator(uint64_t seed = default_rng_seed_val);

}  // namespace at::detail::inline sconce
