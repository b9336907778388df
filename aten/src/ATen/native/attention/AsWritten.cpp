// The overload that the optimiser makes of two products and a softmax. It has their NaNs.

#include <ATen/NativeFunctions.h>
#include <ATen/native/attention/AttentionCall.h>
#include <ATen/native/attention/HeadsOf.h>
#include <ATen/native/attention/RepairProblem.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/common/Builtins.h>
#include <ATen/native/common/Geometry.h>

#include <array>
#include <cmath>

namespace at::inline sconce::native {
namespace {

/// The result, the query, the key, the value, the mask and what it replaces. Some may be undefined.
using RepairOperands = std::array<Tensor, 6>;

void repair(RepairProblem problem, const RepairOperands& operands) {
  const auto& [result, query, key, value, mask, replaced] = operands;
  if (result.dim() > 4) {
    for (int64_t i = 0; i < result.size(0); ++i) {
      RepairOperands items = operands;
      for (Tensor& item : items) {
        if (item.defined() && item.dim() == result.dim()) item = item[item.size(0) > 1 ? i : 0];
      }
      repair(problem, items);
    }
    return;
  }
  // The operator has checked that these fit.
  problem.batches = result.dim() == 4 ? static_cast<int>(result.size(0)) : 1;
  problem.heads = static_cast<int>(head_count(result));
  problem.queries = static_cast<int>(query.size(-2));
  problem.keys = static_cast<int>(key.size(-2));
  problem.head_size = static_cast<int>(key.size(-1));
  problem.value_size = static_cast<int>(value.size(-1));
  problem.key_group = static_cast<int>(problem.heads / head_count(key));
  problem.value_group = static_cast<int>(problem.heads / head_count(value));
  const std::array heads{&problem.out,   &problem.query, &problem.key,
                         &problem.value, &problem.mask,  &problem.replaced};
  for (size_t i = 0; i < heads.size(); ++i)
    *heads[i] = operands[i].defined() ? heads_of(operands[i]) : math::Heads{};
  execute(result.device(), problem);
}

// `bias` is the exact form of what `attn_mask` and `is_causal` say in the operator's terms.
Tensor attention_as_written(const Tensor& query, const Tensor& key, const Tensor& value,
                            const std::optional<Tensor>& attn_mask, double dropout_p,
                            bool is_causal, double scale, bool enable_gqa,
                            const std::optional<Tensor>& bias,
                            const std::optional<Tensor>& replaced, bool adds_mask,
                            bool zeroes_blind_rows) {
  const Tensor* const mask = given(bias);
  const Tensor* const flags = given(replaced);
  // A kernel that reads every key can keep to the rules by itself, if the masks are of one kind.
  const bool hides = given(attn_mask) != nullptr || is_causal;
  const bool reads_all =
      !query.is_cpu() && key.dim() >= 2 && key.size(-2) < math::kFewestKeysToSkip;
  const bool needs_repair = hides && !(reads_all && (flags == nullptr || !adds_mask));
  math::ScoreRules rules{.blind = zeroes_blind_rows ? 0 : NAN};
  if (!needs_repair) rules.replacing = adds_mask ? NAN : math::kFaint;
  const bool takes_bias = hides && !needs_repair;
  Tensor result = attention_under(rules, query, key, value, takes_bias ? mask : given(attn_mask),
                                  dropout_p, is_causal && !takes_bias, scale, enable_gqa);
  if (!hides || result.numel() == 0 || key.size(-2) == 0) return result;

  common_device({&query, mask, flags});
  DimVector scores(result.sizes());
  scores.back() = key.size(-2);
  const auto fits = [&](const Tensor* tensor, ScalarType one, ScalarType other) {
    return tensor == nullptr || ((tensor->scalar_type() == one || tensor->scalar_type() == other) &&
                                 broadcasts_to(tensor->sizes(), scores));
  };
  TORCH_CHECK(
      mask != nullptr && fits(mask, kFloat, query.scalar_type()) && fits(flags, kBool, kBool),
      "bias must be Float or the query's dtype, and replaced Bool, and both must "
      "broadcast to the scores' size ",
      IntArrayRef(scores));
  RepairProblem problem{};
  problem.dtype = query.scalar_type();
  problem.mask_dtype = mask->scalar_type();
  problem.scale = scale;
  problem.causal = is_causal;
  problem.is_needed = needs_repair;
  problem.adds_mask = adds_mask;
  problem.zeroes_blind_rows = zeroes_blind_rows;
  repair(problem, {result, query, key, value, *mask, replaced.value_or(Tensor())});
  return result;
}

[[maybe_unused]] const bool is_registered = [] {
  static const BuiltinOp kOp = SCONCE_BUILTIN(
      "aten::scaled_dot_product_attention.as_written(Tensor query, Tensor key, Tensor value, "
      "Tensor? attn_mask, float dropout_p, bool is_causal, float scale, bool enable_gqa, "
      "Tensor? bias, Tensor? replaced, bool adds_mask, bool zeroes_blind_rows) -> Tensor",
      decltype(attention_as_written), attention_as_written, 0);
  BuiltinHandle handle{};
  return register_builtins(kOp, &handle);
}();

}  // namespace
}  // namespace at::inline sconce::native
