#pragma once

#include <ATen/math/Sampling.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kMostChanceThreads = 1024;
inline constexpr int kChancesInFlight = 8;
inline constexpr int kPickThreads = 256;

struct CheckChancesArgs {
  const void* chances;
  int64_t count;
  int64_t per_block;  ///< For weights, a row
};

struct PickArgs {
  math::WeightedDraws draws;
  const int64_t* key_on_device;  ///< If null, `key` is it.
  int64_t key;
};

}  // namespace at::inline sconce::native::cuda
