#pragma once

// Arithmetic for launch policies, kept to shifts because it runs on every call.

#include <ATen/native/cuda/common/Alignment.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace at::inline sconce::native::cuda::sizing {

inline constexpr int64_t kWarp = C10_WARP_SIZE;

/// For a size that its route has checked to fit.
constexpr int small(int64_t n) { return static_cast<int>(n); }

constexpr int64_t power_at_least(int64_t n) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(n)));
}

constexpr int64_t power_at_most(int64_t n) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(n, 1))));
}

constexpr int log2_of(int64_t power) { return std::countr_zero(static_cast<uint64_t>(power)); }

/// How many groups of `power`, a power of two, hold `n` things.
constexpr int64_t groups_of(int64_t n, int64_t power) { return (n + power - 1) >> log2_of(power); }

/// The widest vector, in elements, that `address` and all the offsets or-ed into `offsets` allow.
inline int64_t aligned_width(const void* address, int64_t element_bytes, int64_t offsets) {
  const int64_t bytes = common_alignment(address, offsets * element_bytes);
  return std::max<int64_t>(bytes >> log2_of(element_bytes), 1);
}

/// What merge_along_y() needs in a block of x by y threads.
constexpr unsigned column_shared_bytes(int64_t x, int64_t y, int64_t state_bytes_per_thread) {
  return static_cast<unsigned>(groups_of(x * y, std::max(x, kWarp)) * x * state_bytes_per_thread);
}

inline c10::cuda::Dim3 dim3_of(int64_t x, int64_t y = 1, int64_t z = 1) {
  TORCH_CHECK(x <= INT32_MAX, "the operands need ", x, " blocks, more than a grid can have");
  return {static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)};
}

}  // namespace at::inline sconce::native::cuda::sizing
