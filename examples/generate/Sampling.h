#pragma once

#include <ATen/core/Tensor.h>

#include <span>

namespace generate {

/// Applied in this order, as in transformers.
struct Sampling {
  double temperature = 1;  ///< 0 is greedy.
  int64_t top_k = 0;       ///< 0 keeps every token.
  double top_p = 1;        ///< Keeps the fewest tokens that have this share of the rest.

  /// Throws std::invalid_argument.
  void check() const;
};

/// All that decides a row's token, besides its logits.
struct Draw {
  Sampling sampling{.temperature = 0};
  double uniform = 0;  ///< In [0, 1).
};

/// What sample() gives for a row whose greatest logit is NaN or infinite.
constexpr int64_t kNoToken = -1;

/// A token for each row, on the logits' device, and with no wait for it.
at::Tensor sample(const at::Tensor& logits, std::span<const Draw> draws);

}  // namespace generate
