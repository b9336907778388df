#include <ATen/program/optimise/Match.h>
#include <ATen/program/optimise/Optimise.h>

namespace at::inline sconce::program {
namespace {

// The keys or values of which `repeated` holds each head several times in a row, or none.
Slot before_repeats(const Editor& editor, Match& match, Slot repeated) {
  if (editor.rank(repeated) != 4) return kNoSlot;
  Slot heads = kNoSlot;
  if (const Node* const repeat = match.look_through(repeated, {"repeat_interleave"})) {
    if (repeat->operands.size() > 1 && repeat->operands[1].constant.isInt())
      heads = repeat->operands[0].slot;
  } else if (const Node* const merge =
                 match.look_through(repeated, {"_unsafe_view", "flatten", "reshape", "view"})) {
    const Node* const expand =
        match.look_through(match.before_copies(merge->operands[0].slot), {"expand"});
    const Node* const split =
        expand != nullptr ? match.look_through(expand->operands[0].slot, {"unsqueeze"}) : nullptr;
    if (split == nullptr || reads_layout(*merge) || !has_number(*split, "dim", 2) ||
        editor.rank(expand->result()) != 5)
      return kNoSlot;
    std::vector<int64_t> unexpanded = *editor.sizes(expand->result());
    unexpanded.erase(unexpanded.begin() + 2);
    heads = split->operands[0].slot;
    if (editor.rank(heads) != 4 || *editor.sizes(heads) != unexpanded) return kNoSlot;
  }
  if (editor.rank(heads) != 4) return kNoSlot;
  std::vector<int64_t> sizes = *editor.sizes(heads);
  const int64_t count = std::exchange(sizes[1], (*editor.sizes(repeated))[1]);
  return count > 0 && count < sizes[1] && sizes == *editor.sizes(repeated) ? heads : kNoSlot;
}

void read_heads_once(Editor& editor, const Node& attention) {
  Match match(editor, attention);
  Node grouped = attention;
  const Slot query = attention.operands[0].slot;
  for (Operand* operand : {&grouped.operands[1], &grouped.operands[2]}) {
    const Slot heads = before_repeats(editor, match, operand->slot);
    if (heads == kNoSlot || editor.rank(query) != 4 ||
        (*editor.sizes(query))[1] != (*editor.sizes(operand->slot))[1])
      return;
    operand->slot = heads;
  }
  *grouped.operand_named("enable_gqa") = {true};
  if (match.is_closed()) match.replace(std::move(grouped));
}

}  // namespace

void group_heads(Draft& draft) {
  Editor::run(draft, [](Editor& editor, const Node& call) {
    if (is_call(call, {"scaled_dot_product_attention"})) read_heads_once(editor, call);
  });
}

}  // namespace at::inline sconce::program
