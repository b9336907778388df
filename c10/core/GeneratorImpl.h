#pragma once

#include <c10/core/Device.h>
#include <c10/util/intrusive_ptr.h>

#include <mutex>

namespace c10::inline sconce {

inline constexpr uint64_t default_rng_seed_val = 67280421310721;

/// A seed, and an offset that counts the random ops since it was set. Safe on any thread.
class C10_API GeneratorImpl : public intrusive_ptr_target {
 public:
  virtual ~GeneratorImpl() = default;

  virtual void restart(uint64_t seed, uint64_t offset) = 0;
  virtual uint64_t current_seed() const = 0;
  virtual uint64_t get_offset() const = 0;
  virtual intrusive_ptr<GeneratorImpl> clone() const = 0;

  void set_current_seed(uint64_t seed) { restart(seed, 0); }
  void set_offset(uint64_t offset) { restart(current_seed(), offset); }
  Device device() const { return device_; }

  /// For callers, to make several calls one step. Sconce never takes it.
  std::mutex mutex_;

 protected:
  explicit GeneratorImpl(Device device) : device_(device) {}

 private:
  Device device_;
};

}  // namespace c10::inline sconce
