#include <ATen/NativeFunctions.h>
#include <ATen/native/attention/AttentionCall.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/common/Geometry.h>

#include <cmath>

namespace at::inline sconce::native {
namespace {

void check_attention_operands(const Tensor& query, const Tensor& key, const Tensor& value) {
  const ScalarType type = query.scalar_type();
  TORCH_CHECK(key.scalar_type() == type && value.scalar_type() == type,
              "query, key and value need one dtype, but are ", type, ", ", key.scalar_type(),
              " and ", value.scalar_type());
  check_floating(type);
  TORCH_CHECK(query.dim() >= 2 && key.dim() >= 2 && value.dim() >= 2,
              "query, key and value need at least 2 dimensions, but have ", query.dim(), ", ",
              key.dim(), " and ", value.dim());
  TORCH_CHECK(query.size(-1) == key.size(-1), "the query's head size is ", query.size(-1),
              ", but the key's is ", key.size(-1));
  TORCH_CHECK(key.size(-2) == value.size(-2), "there are ", key.size(-2), " keys, but ",
              value.size(-2), " values");
}

// The sizes before the rows. Grouped heads count as many as the query has.
DimVector leading_sizes(const Tensor& tensor, const Tensor& query, bool grouped, const char* name) {
  DimVector sizes(tensor.sizes().slice(0, tensor.dim() - 2));
  if (!grouped) return sizes;
  TORCH_CHECK_INDEX(tensor.dim() > 2 && query.dim() > 2,
                    "enable_gqa needs a dimension of heads in the query and the ", name);
  const int64_t heads = head_count(query);
  TORCH_CHECK(sizes.back() == heads || (sizes.back() > 0 && heads % sizes.back() == 0), "the ",
              name, "'s ", sizes.back(), " heads do not divide the query's ", heads);
  sizes.back() = heads;
  return sizes;
}

DimVector with_matrix(DimVector sizes, int64_t rows, int64_t columns) {
  sizes.push_back(rows);
  sizes.push_back(columns);
  return sizes;
}

void check_attention_mask(const Tensor& mask, ScalarType type, IntArrayRef scores) {
  const ScalarType its = mask.scalar_type();
  TORCH_CHECK(its == kBool || its == kFloat || its == type, "attn_mask must be Bool, Float or the ",
              "query's ", type, ", but is ", its);
  TORCH_CHECK(broadcasts_to(mask.sizes(), scores), "attn_mask of size ", mask.sizes(),
              " does not broadcast to the scores' size ", scores);
}

// Heads that were split from a row's features stay so, and can be joined again by a view.
Tensor allocate_attended(IntArrayRef sizes, const Tensor& query) {
  if (sizes.size() == 4 && query.sizes() == sizes && query.stride(-1) == 1) {
    const DimVector strides = strides_like(query);
    if (strides.back() == 1) return allocate(sizes, strides, query.scalar_type(), query.device());
  }
  return allocate(sizes, query.scalar_type(), query.device());
}

}  // namespace

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const std::optional<Tensor>& attn_mask, double dropout_p,
                                    bool is_causal, std::optional<double> scale, bool enable_gqa) {
  return attention_under({}, query, key, value, given(attn_mask), dropout_p, is_causal, scale,
                         enable_gqa);
}

Tensor attention_under(math::ScoreRules rules, const Tensor& query, const Tensor& key,
                       const Tensor& value, const Tensor* mask, double dropout_p, bool is_causal,
                       std::optional<double> scale, bool enable_gqa) {
  common_device({&query, &key, &value, mask});
  check_attention_operands(query, key, value);
  TORCH_CHECK(dropout_p >= 0 && dropout_p <= 1, "dropout_p must be from 0 to 1, but is ",
              dropout_p);

  const DimVector scored = broadcast_sizes(leading_sizes(query, query, false, "query"),
                                           leading_sizes(key, query, enable_gqa, "key"));
  if (mask != nullptr) {
    check_attention_mask(*mask, query.scalar_type(),
                         with_matrix(scored, query.size(-2), key.size(-2)));
  }
  Tensor result = allocate_attended(
      with_matrix(broadcast_sizes(scored, leading_sizes(value, query, enable_gqa, "value")),
                  query.size(-2), value.size(-1)),
      query);
  if (result.numel() == 0 || runs_nothing(result.device())) return result;
  if (key.size(-2) == 0 || dropout_p == 1) return result.zero_();

  const auto head_size = static_cast<double>(std::max<int64_t>(query.size(-1), 1));
  const AttentionCall call{
      query, key, value, mask, result, scale.value_or(1 / std::sqrt(head_size)), is_causal, rules};
  if (dropout_p > 0) {
    attend_with_dropout(call, dropout_p);
  } else {
    attend(call);
  }
  return result;
}

}  // namespace at::inline sconce::native
