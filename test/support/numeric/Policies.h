#pragma once

// For tests of launch policies, which need no GPU.

#include <ATen/native/cuda/common/Card.h>

#include <support/CompileKernel.h>

#include <array>
#include <random>

namespace numeric_test {

using at::native::cuda::Card;
using c10::cuda::LaunchConfig;
using sconce_test::compiles_everywhere;

inline constexpr Card kHopper{132, true};
inline constexpr Card kAmpere{108, false};

inline void* address(int64_t offset = 0) {
  alignas(16) static std::array<char, 32> bytes;
  return &bytes.at(offset);
}

inline void expect_launchable(const LaunchConfig& config, int64_t most_threads = 1024) {
  const auto [x, y, z] = config.block;
  EXPECT_LE(x * y * z, most_threads);
  EXPECT_EQ(x * y * z % 32, 0);
  EXPECT_LE(z, 64);
  EXPECT_GT(int64_t{config.grid.x} * config.grid.y * config.grid.z, 0);
  EXPECT_LE(std::max(config.grid.y, config.grid.z), 65535);
  EXPECT_LE(config.shared_bytes, 48 << 10);
}

/// Sizes spread evenly over their logarithm, half of them powers of two.
class RandomSizes {
 public:
  int64_t operator()(int most_bits) {
    const int64_t power = int64_t{1} << (engine_() % (most_bits + 1));
    return power + static_cast<int64_t>(engine_() % 2 * (engine_() % power));
  }

 private:
  std::mt19937 engine_{7};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases on every run
};

template <class Variant>
void expect_compiles(std::initializer_list<Variant> variants) {
  for (const Variant& variant : variants) EXPECT_TRUE(compiles_everywhere(kernel_source(variant)));
}

}  // namespace numeric_test
