#pragma once

#include <ATen/native/cuda/common/kernels/VectorBytes.h>

#include <bit>
#include <cstdint>

namespace at::inline sconce::native::cuda {

/// The largest power of two, up to kVectorBytes, that divides all of these addresses and counts.
template <class... Values>
int64_t common_alignment(Values... values) {
  const uint64_t bits = (std::bit_cast<uint64_t>(values) | ... | uint64_t{kVectorBytes});
  return static_cast<int64_t>(bits & -bits);
}

}  // namespace at::inline sconce::native::cuda
