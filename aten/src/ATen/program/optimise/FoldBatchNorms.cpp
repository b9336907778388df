#include <ATen/Functions.h>
#include <ATen/program/optimise/Convolutions.h>
#include <ATen/program/optimise/Optimise.h>

namespace at::inline sconce::program {
namespace {

bool is_all_finite(const Tensor& tensor) {
  return tensor.is_meta() || tensor.isfinite().all().item<bool>();
}

void fold_batch_norm(Editor& editor, const Node& norm) {
  Match match(editor, norm);
  const Node* const convolution =
      match.take(norm.operands[0].slot, {"conv1d", "conv2d", "conv3d", "convolution"});
  if (convolution == nullptr || !is_plain_convolution(editor, *convolution) ||
      !has_number(norm, "training", 0) || !norm.operand_named("eps")->number() ||
      !editor.is_constant(convolution->operands[1].slot) || !match.is_closed()) {
    return;
  }
  for (size_t i = 1; i < norm.results.size(); ++i) {
    if (std::ranges::any_of(norm.results[i].slots,
                            [&](Slot slot) { return editor.uses(slot) > 0; }))
      return;
  }
  const Tensor weight = editor.assume(convolution->operands[1].slot);
  if (weight.dim() < 3 || !weight.is_floating_point()) return;
  const ScalarType wide = weight.scalar_type() == kDouble ? kDouble : kFloat;

  // An undefined tensor if there is none.
  bool fits = true;
  const auto per_channel = [&](const Node& call, const char* name) {
    const Operand& operand = *call.operand_named(name);
    if (operand.slot == kNoSlot && operand.constant.isNone()) return Tensor();
    const Tensor tensor = editor.is_constant(operand.slot) ? editor.assume(operand.slot) : Tensor();
    fits &= tensor.defined() && tensor.sizes() == weight.sizes().slice(0, 1) &&
            tensor.is_floating_point();
    return fits ? tensor.to(wide) : Tensor();
  };
  const Tensor old_bias = per_channel(*convolution, "bias");
  const Tensor gain = per_channel(norm, "weight");
  const Tensor shift = per_channel(norm, "bias");
  const Tensor mean = per_channel(norm, "running_mean");
  const Tensor variance = per_channel(norm, "running_var");
  if (!fits || !mean.defined() || !variance.defined()) return;

  Tensor scale = (variance + norm.operand_named("eps")->number()->toDouble()).rsqrt();
  if (gain.defined()) scale = scale * gain;
  Tensor bias = (old_bias.defined() ? old_bias - mean : -mean) * scale;
  if (shift.defined()) bias = bias + shift;
  bias = bias.to(weight.scalar_type());
  DimVector along_outputs(weight.dim(), 1);
  along_outputs[0] = weight.size(0);
  const Tensor scaled = (weight * scale.reshape(along_outputs)).to(weight.scalar_type());
  // An infinite weight would meet zeros, and make NaNs that the model does not.
  if (!is_all_finite(scaled) || !is_all_finite(bias)) return;

  Node folded = *convolution;
  folded.operands[1] = editor.add_constant(scaled);
  folded.operands[2] = editor.add_constant(bias);
  match.replace(std::move(folded));
}

}  // namespace

void fold_batch_norms(Draft& draft) {
  Editor::run(draft, [](Editor& editor, const Node& call) {
    if (is_call(call, {"_native_batch_norm_legit_no_training", "batch_norm", "native_batch_norm"}))
      fold_batch_norm(editor, call);
  });
}

}  // namespace at::inline sconce::program
