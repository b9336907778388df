#include <ATen/Functions.h>
#include <ATen/math/Attention.h>
#include <ATen/program/optimise/Match.h>
#include <ATen/program/optimise/Optimise.h>

namespace at::inline sconce::program {
namespace {

enum class MaskMeaning : uint8_t { HidesNothing, Causal, Other };

MaskMeaning meaning_of(const Tensor& mask, bool is_repaired) {
  if (mask.is_meta() || mask.dim() < 2) return MaskMeaning::Other;
  const bool is_bool = mask.scalar_type() == kBool;
  const Tensor visible = is_bool ? mask : mask.eq(0);
  if (visible.all().item<bool>()) return MaskMeaning::HidesNothing;
  const Tensor past = at::ones({mask.size(-2), mask.size(-1)}, visible.options()).tril();
  // The lowest number lets a NaN through, so it counts only where that is seen to afterwards.
  const Tensor hidden = is_bool ? ~mask : is_repaired ? mask.le(math::kFaint) : mask.isneginf();
  return at::where(past, visible, hidden).all().item<bool>() ? MaskMeaning::Causal
                                                             : MaskMeaning::Other;
}

}  // namespace

void simplify_masks(Draft& draft) {
  std::map<std::pair<Slot, bool>, MaskMeaning> known;
  Editor::run(draft, [&](Editor& editor, const Node& call) {
    if (!is_call(call, {"scaled_dot_product_attention"})) return;
    const Slot mask = call.operand_named("attn_mask")->slot;
    if (!editor.is_constant(mask)) return;
    const Tensor& given = draft.constants.at(mask);
    const std::pair key{mask, call.operand_named("replaced") != nullptr};
    if (!known.contains(key)) known[key] = meaning_of(given, key.second);
    const auto rows_are = [&](const Operand& heads, int64_t count) {
      return editor.rank(heads.slot) >= 2 && editor.sizes(heads.slot)->end()[-2] == count;
    };
    // Broadcast, a triangle is another shape.
    const bool is_causal = known[key] == MaskMeaning::Causal &&
                           rows_are(call.operands[0], given.size(-2)) &&
                           rows_are(call.operands[1], given.size(-1));
    if (!is_causal && known[key] != MaskMeaning::HidesNothing) return;
    editor.assume(mask);
    Node unmasked = call;
    *unmasked.operand_named("attn_mask") = {};
    if (is_causal) *unmasked.operand_named("is_causal") = {true};
    editor.replace(call, std::move(unmasked));
  });
}

}  // namespace at::inline sconce::program
