#pragma once

#include <ATen/math/CacheAppend.h>
#include <ATen/native/cuda/common/kernels/Divider.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kAppendThreads = 128;

/// A *team* is the lanes that share a head: a vector of each half for each, in a power of two.
struct AppendToCacheArgs : math::CacheAppend {
  Divider by_heads, by_tokens;
  int team_shift;
  int teams;
};

}  // namespace at::inline sconce::native::cuda
