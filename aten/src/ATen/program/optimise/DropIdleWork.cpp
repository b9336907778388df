#include <ATen/program/optimise/Match.h>
#include <ATen/program/optimise/Optimise.h>
#include <ATen/program/passes/Aliases.h>

namespace at::inline sconce::program {
namespace {

bool gives_its_operand(const Editor& editor, const Node& call) {
  if (call.operands.empty() || call.operands[0].slot == kNoSlot) return false;
  if (is_call(call, {"alpha_dropout", "dropout", "feature_alpha_dropout", "feature_dropout"}))
    return !is_random(call);
  // These give another tensor of the same memory, and an op such as unsqueeze_ could tell.
  const Slot self = call.operands[0].slot;
  if (editor.is_written(self)) return false;
  if (is_call(call, {"slice"})) {
    const IValue& start = call.operands[2].constant;
    const IValue& end = call.operands[3].constant;
    return start.isInt() && start.toInt() == 0 && end.isInt() && end.toInt() == INT64_MAX &&
           has_number(call, "step", 1);
  }
  // Dropout decomposes to this.
  if (is_call(call, {"clone"}))
    return call.operands[1].constant.isNone() && editor.is_private(call.result());
  const bool may_widen = editor.target().narrow && editor.dtype(self) == kFloat;
  return is_call(call, {"alias", "detach", "lift_fresh"}) ||
         (!may_widen && call.autocast == ScalarType::Undefined &&
          recorded_cast(call, editor.values()) == RecordedCast::Kept);
}

// The one piece that a cat has if the others are empty, as when all of a head is rotated. Or none.
Slot only_piece(const Editor& editor, const Node& call) {
  if (!is_call(call, {"cat"}) || !editor.is_private(call.result())) return kNoSlot;
  const std::vector<Operand>& pieces = call.operands[0].items;
  const auto has_elements = [&](const Operand& piece) {
    const std::vector<int64_t>* const sizes = editor.sizes(piece.slot);
    return sizes == nullptr || std::ranges::count(*sizes, 0) == 0;
  };
  if (std::ranges::count_if(pieces, has_elements) != 1) return kNoSlot;
  const Slot piece = std::ranges::find_if(pieces, has_elements)->slot;
  const bool is_whole = editor.same_sizes(piece, call.result()) &&
                        editor.same_floats(piece, call.result()) && !editor.is_written(piece);
  return is_whole ? piece : kNoSlot;
}

}  // namespace

void drop_idle_work(Draft& draft) {
  Editor::run(draft, [](Editor& editor, const Node& call) {
    if (gives_its_operand(editor, call)) return editor.bypass(call, call.operands[0].slot);
    if (const Slot piece = only_piece(editor, call); piece != kNoSlot)
      return editor.bypass(call, piece);
    if (!editor.uses_only_first_result(call)) return;
    if (is_call(call, {"native_layer_norm"}))
      return editor.replace(call, call_of("layer_norm", call.operands));
    if (is_call(call, {"native_group_norm"})) {
      const std::vector<Operand>& given = call.operands;
      return editor.replace(
          call, call_of("group_norm", {given[0], given[6], given[1], given[2], given[7]}));
    }
    if (is_call(call, {"max_pool2d_with_indices"}))
      editor.replace(call, call_of("max_pool2d", call.operands));
  });
}

}  // namespace at::inline sconce::program
