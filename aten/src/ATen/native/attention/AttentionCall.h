#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/math/Attention.h>

namespace at::inline sconce::native {

/// The arguments of one call, checked. No size of the result is 0, and there are keys.
struct AttentionCall {
  const Tensor& query;
  const Tensor& key;
  const Tensor& value;
  const Tensor* mask;
  const Tensor& result;
  double scale;
  bool causal;
  math::ScoreRules rules{};
};

/// The operator, under other rules.
Tensor attention_under(math::ScoreRules rules, const Tensor& query, const Tensor& key,
                       const Tensor& value, const Tensor* mask, double dropout_p, bool is_causal,
                       std::optional<double> scale, bool enable_gqa);

/// Runs the device's kernels, which copy no operand.
void attend(const AttentionCall& call);

/// The same with a share `probability` of the weights dropped, composed of other operators.
void attend_with_dropout(const AttentionCall& call, double probability);

/// The size of the dimension before the rows, which need not be there.
inline int64_t head_count(const Tensor& tensor) { return tensor.dim() > 2 ? tensor.size(-3) : 1; }

}  // namespace at::inline sconce::native
