#pragma once

#include <support/Differential.h>

#include <limits>

namespace sconce_test {

inline constexpr double kHidden = -std::numeric_limits<double>::infinity();

struct AttentionOptions {
  bool causal = false;
  std::optional<double> scale{};
};

/// For {query, key, value} and perhaps a mask. Heads are grouped where there are any.
inline at::Tensor attended(Tensors in, AttentionOptions options = {}) {
  return at::scaled_dot_product_attention(in[0], in[1], in[2], in.size() > 3 ? in[3] : at::Tensor(),
                                          0, options.causal, options.scale, in[0].dim() == 4);
}

/// The definition, with all the scores at once, on the CPU in double.
inline at::Tensor attended_by_definition(Tensors in, AttentionOptions options = {}) {
  const auto wide = [&](const at::Tensor& x) {
    at::Tensor host = x.cpu().to(at::kDouble);
    if (in[0].dim() != 4) return host;
    return host.unsqueeze(2).expand({-1, -1, in[0].size(1) / x.size(1), -1, -1}).flatten(1, 2);
  };
  at::Tensor scores = wide(in[0]).matmul(wide(in[1]).transpose(-1, -2)) *
                      options.scale.value_or(1 / std::sqrt(in[0].size(-1)));
  if (in.size() > 3) {
    const at::Tensor mask = in[3].cpu();
    scores = mask.dtype() == at::kBool ? scores.masked_fill(~mask, kHidden) : scores + mask;
  }
  if (options.causal) {
    scores.masked_fill_(at::arange(scores.size(-1)) > at::arange(scores.size(-2)).unsqueeze(1),
                        kHidden);
  }
  return scores.softmax(-1).masked_fill(scores.amax(-1, true) == kHidden, 0).matmul(wide(in[2]));
}

struct AttentionSizes {
  int64_t batches, heads, key_heads, queries, keys, head_size;
  int64_t value_size = head_size;
};

inline std::vector<at::Tensor> random_operands(AttentionSizes s, at::TensorOptions options) {
  return {at::randn({s.batches, s.heads, s.queries, s.head_size}).to(options),
          at::randn({s.batches, s.key_heads, s.keys, s.head_size}).to(options),
          at::randn({s.batches, s.key_heads, s.keys, s.value_size}).to(options)};
}

/// Weights may be rounded to the operands' dtype.
inline constexpr double kAttentionSlack = 3;

inline testing::AssertionResult attends_as_defined(Tensors in, AttentionOptions options = {}) {
  return close(attended(in, options), attended_by_definition(in, options), kAttentionSlack)
         << c10::str(" for ", in[0].scalar_type(), in[0].sizes(), in[2].sizes(),
                     options.causal ? " causal" : "");
}

}  // namespace sconce_test
