#pragma once

#include <atomic>

namespace c10::cuda::inline sconce::detail {

// Zero until a device has been found, and again in a forked child.
inline constinit std::atomic<int> known_device_count{0};

// For what a destructor releases: nothing that a parent process made may be touched.
inline bool driver_is_gone() noexcept {
  return known_device_count.load(std::memory_order_relaxed) == 0;
}

}  // namespace c10::cuda::inline sconce::detail
