#pragma once

#include <ATen/math/Search.h>
#include <ATen/native/cuda/common/kernels/Divider.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kSearchThreads = 256;

struct SearchArgs {
  math::Search search;
  Divider values_per_line;
};

}  // namespace at::inline sconce::native::cuda
