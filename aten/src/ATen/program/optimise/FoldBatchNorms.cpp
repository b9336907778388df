#include <ATen/Functions.h>
#include <ATen/program/optimise/Convolutions.h>
#include <ATen/program/optimise/Match.h>
#include <ATen/program/optimise/Optimise.h>

#include <array>

namespace at::inline sconce::program {
namespace {

// What a convolution and its norm are folded from, and to.
struct Folding {
  std::array<Slot, 5> parameters;
  double epsilon;
  std::optional<std::pair<Operand, Operand>> weight_and_bias{};
};

std::optional<std::pair<Operand, Operand>> folded_parameters(Editor& editor, Slot weight_slot,
                                                             const Folding& folding) {
  const Tensor weight = editor.assume(weight_slot);
  if (weight.dim() < 3 || !weight.is_floating_point()) return std::nullopt;
  std::array<Tensor, 5> per_channel;
  for (size_t i = 0; i < per_channel.size(); ++i) {
    if (folding.parameters[i] == kNoSlot) continue;
    if (!editor.is_constant(folding.parameters[i])) return std::nullopt;
    const Tensor tensor = editor.assume(folding.parameters[i]);
    if (tensor.sizes() != weight.sizes().slice(0, 1) || !tensor.is_floating_point())
      return std::nullopt;
    per_channel[i] = tensor.to(weight.scalar_type() == kDouble ? kDouble : kFloat);
  }
  const auto& [old_bias, gain, shift, mean, variance] = per_channel;
  if (!mean.defined() || !variance.defined()) return std::nullopt;

  Tensor scale = (variance + folding.epsilon).rsqrt();
  if (gain.defined()) scale = scale * gain;
  Tensor bias = (old_bias.defined() ? old_bias - mean : -mean) * scale;
  if (shift.defined()) bias = bias + shift;
  bias = bias.to(weight.scalar_type());
  DimVector along_outputs(weight.dim(), 1);
  along_outputs[0] = weight.size(0);
  const Tensor scaled = (weight * scale.reshape(along_outputs)).to(weight.scalar_type());
  // An infinite weight would meet zeros, and make NaNs that the model does not.
  if (!is_all_finite(scaled) || !is_all_finite(bias)) return std::nullopt;
  return std::pair(editor.add_constant(scaled), editor.add_constant(bias));
}

// `foldings` has one for each weight, so that a layer that is used often is not copied often.
void fold_batch_norm(Editor& editor, const Node& norm, std::map<Slot, Folding>& foldings) {
  Match match(editor, norm);
  const Node* const convolution =
      match.take(norm.operands[0].slot, {"conv1d", "conv2d", "conv3d", "convolution"});
  if (convolution == nullptr || !is_plain_convolution(editor, *convolution) ||
      !has_number(norm, "training", 0) || !norm.operand_named("eps")->number() ||
      !editor.is_constant(convolution->operands[1].slot) || !editor.uses_only_first_result(norm) ||
      !match.is_closed()) {
    return;
  }
  const Folding wanted{{convolution->operands[2].slot, norm.operands[1].slot, norm.operands[2].slot,
                        norm.operands[3].slot, norm.operands[4].slot},
                       norm.operand_named("eps")->number()->toDouble()};
  const auto [entry, is_new] = foldings.try_emplace(convolution->operands[1].slot, wanted);
  Folding& folding = entry->second;
  if (is_new) folding.weight_and_bias = folded_parameters(editor, entry->first, folding);
  if (!folding.weight_and_bias || folding.parameters != wanted.parameters ||
      folding.epsilon != wanted.epsilon)
    return;
  Node folded = *convolution;
  std::tie(folded.operands[1], folded.operands[2]) = *folding.weight_and_bias;
  match.replace(std::move(folded));
}

}  // namespace

void fold_batch_norms(Draft& draft) {
  std::map<Slot, Folding> foldings;
  Editor::run(draft, [&](Editor& editor, const Node& call) {
    if (is_call(call, {"_native_batch_norm_legit_no_training", "batch_norm", "native_batch_norm"}))
      fold_batch_norm(editor, call, foldings);
  });
}

}  // namespace at::inline sconce::program
