// A cautious forecast of what run/Precision.cpp will do.

#include <ATen/program/optimise/Narrowness.h>

#include <ATen/program/passes/Aliases.h>
#include <ATen/program/passes/Traits.h>

#include <cmath>
#include <limits>

namespace at::inline sconce::program {
namespace {

// As run/Weights.cpp loads them: those that share memory are narrowed together or not at all.
void mark_weights(const Model& model, std::vector<bool>& is_narrow) {
  std::set<std::string_view> wanted;
  std::set<std::string_view> refused;
  for (const Weight& weight : model.weights) {
    if (weight.in_state_dict || weight.written) wanted.insert(weight.member);
    if (model.graph.values[weight.slot].dtype != kFloat) refused.insert(weight.member);
  }
  for (const Weight& weight : model.weights)
    is_narrow[weight.slot] = wanted.contains(weight.member) && !refused.contains(weight.member);
}

bool stays_narrow(const Node& call, const std::vector<Value>& values,
                  const std::vector<bool>& is_narrow, ScalarType narrow) {
  const Operand* const dtype = call.operand_named("dtype");
  if (call.autocast != ScalarType::Undefined || is_one_of(call, {"pow", "square"})) return false;
  if (dtype != nullptr && !dtype->constant.isNone())
    return is_one_of(call, {"to"}) && dtype->constant.toScalarType() == narrow;
  if (is_one_of(call, {"index_copy", "index_put"}) && !written_by(call).empty())
    return is_narrow[call.operands[0].slot];
  const bool computes = call.op.value().unsafe_entry().elementwise;
  bool has_narrow = false;
  bool has_wide = false;
  for (const Operand& operand : call.operands) {
    if (const auto number = operand.number(); number && computes)
      has_wide |= std::abs(number->toDouble()) > std::numeric_limits<Half>::max();
    operand.for_each_slot([&](Slot slot) {
      has_narrow |= is_narrow[slot];
      has_wide |=
          values[slot].is_tensor ? values[slot].dtype == kFloat && !is_narrow[slot] : computes;
    });
  }
  const bool casts_down = is_one_of(
      call, {"_attend_with_cache", "_project", "conv1d", "conv2d", "conv3d", "convolution",
             "fused_convolution", "fused_linear", "layer_norm", "linear", "matmul",
             "projected_convolution", "quantized_linear", "scaled_dot_product_attention"});
  return has_narrow && (casts_down || !has_wide);
}

}  // namespace

std::vector<bool> find_narrow_values(const Draft& draft) {
  const Graph& graph = draft.model.graph;
  std::vector<bool> is_narrow(graph.values.size());
  if (!draft.target.narrow) return is_narrow;
  for (const Port& input : draft.model.signature.inputs) {
    if (input.slot != kNoSlot) is_narrow[input.slot] = input.dtype == kFloat;
  }
  mark_weights(draft.model, is_narrow);
  for (const auto& [slot, tensor] : draft.constants)
    is_narrow[slot] = tensor.scalar_type() == draft.target.narrow;
  for (const Node& node : graph.main.nodes) {
    if (plain_name(node).empty() || node.results.empty() ||
        !stays_narrow(node, graph.values, is_narrow, *draft.target.narrow))
      continue;
    for (const Slot slot : node.results[0].slots)
      is_narrow[slot] = graph.values[slot].dtype == kFloat;
  }
  return is_narrow;
}

}  // namespace at::inline sconce::program
