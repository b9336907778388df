#include <ATen/Functions.h>
#include <ATen/program/optimise/Convolutions.h>
#include <ATen/program/optimise/Optimise.h>

namespace at::inline sconce::program {

void choose_layouts(Draft& draft) {
  constexpr MemoryFormat kFormat = MemoryFormat::ChannelsLast;
  std::set<Slot> follows_a_convolution;
  std::map<Slot, Operand> arranged_weights;
  Editor::run(draft, [&](Editor& editor, const Node& call) {
    const Slot input = call.operands.empty() ? kNoSlot : call.operands[0].slot;
    const ScalarType dtype = editor.dtype(call.result());
    const Target& target = editor.target();
    const bool pays = isReducedFloatingType(dtype) ||
                      (dtype == kFloat && (target.narrow || target.float_is_channels_last));
    if (!pays || editor.rank(call.result()) != 4) return;
    if (!is_plain_convolution(editor, call)) {
      for (const Operand& operand : call.operands) {
        operand.for_each_slot([&](Slot slot) {
          if (follows_a_convolution.contains(slot)) follows_a_convolution.insert(call.result());
        });
      }
      return;
    }
    const Slot weight = call.operands[1].slot;
    if (!editor.is_constant(weight) || draft.constants.at(weight).dim() != 4) return;
    follows_a_convolution.insert(call.result());
    if (!draft.constants.at(weight).is_contiguous(kFormat)) {
      const auto [entry, is_new] = arranged_weights.try_emplace(weight);
      if (is_new) entry->second = editor.add_constant(editor.assume(weight).contiguous(kFormat));
      editor.set_operand(call, 1, entry->second);
    }
    // A pointwise or depthwise weight is in both layouts at once, so the input decides.
    if (!follows_a_convolution.contains(input) && !editor.is_written(input))
      editor.set_operand(call, 0,
                         editor.insert(call, call_of("contiguous", {use(input), {kFormat}}),
                                       editor.values()[input]));
  });
}

}  // namespace at::inline sconce::program
