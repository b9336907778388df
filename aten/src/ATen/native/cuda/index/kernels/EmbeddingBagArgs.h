#pragma once

#include <ATen/math/Bags.h>
#include <ATen/native/cuda/common/kernels/Divider.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kBagThreads = 128;

struct BagArgs {
  math::Bags bags;
  Divider threads_per_bag;  ///< One for each vector of a row, and at least one.
};

}  // namespace at::inline sconce::native::cuda
