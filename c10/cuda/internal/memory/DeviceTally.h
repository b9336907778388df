#pragma once

#include <c10/cuda/internal/device/Devices.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace c10::cuda::inline sconce::detail {

inline constexpr size_t kBlockAlignment = 512;

// The blocks in use on a device. Apart from DeviceCache so as to need no constructor.
class alignas(64) DeviceTally {
 public:
  struct Amount {
    int64_t blocks;
    int64_t bytes;
  };

  void add(size_t size) noexcept {
    const uint64_t now = in_use_.fetch_add(pack(size), std::memory_order_relaxed) + pack(size);
    raise(peak_blocks_, now >> kUnitBits);
    raise(peak_units_, now & kUnitMask);
  }
  void remove(size_t size) noexcept { in_use_.fetch_sub(pack(size), std::memory_order_relaxed); }

  Amount current() const noexcept { return amount(in_use_ >> kUnitBits, in_use_ & kUnitMask); }
  Amount peak() const noexcept { return amount(peak_blocks_, peak_units_); }
  void reset_peak() noexcept {
    peak_blocks_ = in_use_ >> kUnitBits;
    peak_units_ = in_use_ & kUnitMask;
  }

  // Set during a capture and while caching is off: the stream's own arena may not be the right one.
  std::atomic<bool> diverted{false};

 private:
  // Blocks and 512-byte units share a word, so that both cost one atomic. That allows 4 TiB.
  static constexpr int kUnitBits = 33;
  static constexpr uint64_t kUnitMask = (uint64_t{1} << kUnitBits) - 1;

  static uint64_t pack(size_t size) noexcept { return kUnitMask + 1 + size / kBlockAlignment; }
  static Amount amount(uint64_t blocks, uint64_t units) noexcept {
    return {static_cast<int64_t>(blocks), static_cast<int64_t>(units * kBlockAlignment)};
  }
  static void raise(std::atomic<uint64_t>& peak, uint64_t value) noexcept {
    uint64_t known = peak.load(std::memory_order_relaxed);
    while (value > known && !peak.compare_exchange_weak(known, value, std::memory_order_relaxed)) {
    }
  }

  std::atomic<uint64_t> in_use_{0};
  std::atomic<uint64_t> peak_blocks_{0};
  std::atomic<uint64_t> peak_units_{0};
};

extern constinit PerDevice<DeviceTally> device_tallies;

}  // namespace c10::cuda::inline sconce::detail
