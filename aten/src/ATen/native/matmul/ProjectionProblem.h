#pragma once

#include <ATen/math/Quantized.h>
#include <ATen/native/matmul/GemmProblem.h>

#include <optional>
#include <span>

namespace at::inline sconce::native {

/// A linear layer with what stands around it in a decoder. Its weights are constants: no launch
/// that may still be running writes them.
struct ProjectionProblem {
  /// Of one batch, with dense row-major `a`, `addend` and `out`. `b` is the transpose of the
  /// weight, unless that is `quantized`. With a gate, the weight and the bias are for 2n columns.
  GemmProblem product{};
  std::optional<math::QuantizedRows> quantized{};
  const void* norm_weight = nullptr;  ///< If set, `a` goes through an RMS norm first.
  double epsilon = 0;
  /// The half of the columns that takes the activation, and then scales the other.
  std::optional<int64_t> gate{};
  /// The weight of the product that comes next, which the L2 may start to fetch.
  std::span<const std::byte> upcoming{};

  int bits() const { return quantized ? quantized->bits() : 16; }
  int64_t row_bytes() const { return product.k * bits() / 8; }
};

/// With more rows, the ordinary products are quicker. For quantised weights those are slow, so the
/// kernel runs up to three times.
constexpr int64_t most_projected_rows(bool is_quantized) { return is_quantized ? 192 : 64; }

namespace cuda {
/// False, with nothing done, if no kernel takes all of it or that one is still compiling.
bool try_run(const ProjectionProblem& problem);
}  // namespace cuda

}  // namespace at::inline sconce::native
