#pragma once

// What the policies of the kernels over images share.

#include <ATen/native/cuda/common/Card.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <c10/core/ScalarType.h>

#include <fmt/format.h>

#include <string>

namespace at::inline sconce::native::cuda {

/// So many threads on each multiprocessor keep its loads in flight.
inline constexpr int64_t kBusyThreads = 1024;

/// Whether indices up to `largest`, and those of a last block's idle threads, need 64 bits.
constexpr bool is_wide(int64_t largest) { return largest > INT32_MAX - 4096; }
constexpr const char* index_name(bool wide) { return wide ? "int64_t" : "int32_t"; }

/// Names a ThreadLanes of kernels/Lanes.cuh.
struct Lanes {
  uint8_t count;
  bool adjacent;

  static Lanes single() { return {1, false}; }

  /// Adjacent channels where `channels` and `data` allow vectors, and otherwise several images.
  static Lanes of(const void* data, ScalarType type, int64_t channels, int64_t images,
                  const Card& card) {
    if (card.general) return single();
    const auto bytes = static_cast<int64_t>(elementSize(type));
    const int64_t most = bytes <= 2 ? 8 : 4;
    const int64_t vector = sizing::aligned_width(data, bytes, channels);
    const int64_t count = vector > 1 ? vector : sizing::power_at_least(images);
    return {static_cast<uint8_t>(std::min(count, most)), vector > 1};
  }

  int64_t channel_groups(int64_t channels) const {
    return adjacent ? sizing::groups_of(channels, count) : channels;
  }
  int64_t image_groups(int64_t images) const {
    return adjacent ? images : sizing::groups_of(images, count);
  }
  std::string name() const {
    return fmt::format("at::native::cuda::ThreadLanes<{}, {}>", count, adjacent);
  }
};

}  // namespace at::inline sconce::native::cuda
