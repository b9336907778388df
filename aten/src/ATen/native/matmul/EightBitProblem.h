#pragma once

#include <ATen/core/Tensor.h>

namespace at::inline sconce::native {

/// out = a * transpose(b) * a_scales * b_scales + bias, where a and b are both Char or both 8-bit
/// floats. No size is 0. All are dense and start on 16-byte boundaries.
struct EightBitProblem {
  Tensor a, b;
  Tensor out;  ///< Int for Char. Otherwise Float, Half or BFloat16.
  /// For floats: each a single Float, or each one for every row.
  Tensor a_scales{}, b_scales{};
  Tensor bias{};  ///< Optional. Only with a 16-bit result, whose dtype it has.
  bool fast_sums = false;

  bool scales_rows() const { return a_scales.defined() && a_scales.numel() + b_scales.numel() > 2; }
};

/// By a product of wider copies, on any device.
void multiply_wider_copies(const EightBitProblem& problem);

namespace cpu {
inline void run(const EightBitProblem& problem) { multiply_wider_copies(problem); }
}  // namespace cpu
namespace cuda {
void run(const EightBitProblem& problem);
}

}  // namespace at::inline sconce::native
