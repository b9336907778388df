#pragma once

// What the routes that restate a product or a convolution share.

#include <ATen/ATen.h>
#include <ATen/ceil_div.h>
#include <ATen/native/matmul/Activation.h>

#include <utility>

namespace at::inline sconce::native::cuda {

/// So many 16-bit elements fill whole vectors of 16 bytes.
inline int64_t padded_size(int64_t size) { return round_up(size, 8); }

/// Only the activation is split off, so the rest of the epilogue may still be fused.
template <class Problem>
void run_then_activate(Problem p, const Tensor& result, void (*run_rest)(const Problem&)) {
  const Expression* const activation = std::exchange(p.activation, nullptr);
  run_rest(p);
  activate_(result, activation);
}

/// In a rehearsal, compiles that second pass.
inline void rehearse_activation(const Expression* activation, ScalarType dtype, int64_t count) {
  activate_(at::empty({count}, at::device(kMeta).dtype(dtype)), activation);
}

}  // namespace at::inline sconce::native::cuda
