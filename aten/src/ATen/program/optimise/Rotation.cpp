#include <ATen/program/optimise/Rotation.h>

namespace at::inline sconce::program {
namespace {

// What `slot` is the half of that begins at `start`.
Slot sliced_from(const Editor& editor, Rotation& rotation, Slot slot, int64_t start) {
  const Node* const slice = rotation.match.look_through(slot, {"slice"});
  if (slice == nullptr || editor.rank(slot) < 1 || editor.sizes(slot)->back() != rotation.half ||
      !is_last_dim(slice->operands[1], editor.rank(slot)) || !has_number(*slice, "step", 1))
    return kNoSlot;
  const Operand& given = slice->operands[2];
  const bool starts = given.is_none() ? start == 0 : given.is_number(static_cast<double>(start));
  return starts ? slice->operands[0].slot : kNoSlot;
}

bool take_turn(const Editor& editor, Rotation& r, Slot turned) {
  const Node* const cat = r.match.find(turned, {"cat"});
  if (cat == nullptr || cat->operands[0].items.size() != 2 || editor.rank(turned) < 1 ||
      !is_last_dim(cat->operands[1], editor.rank(turned)))
    return false;
  r.match.take(*cat);
  r.half = editor.sizes(turned)->back() / 2;
  const Node* const neg = r.match.take(cat->operands[0].items[0].slot, {"neg"});
  r.x = sliced_from(editor, r, cat->operands[0].items[1].slot, 0);
  return r.half > 0 && neg != nullptr && r.x != kNoSlot && editor.same_sizes(r.x, turned) &&
         sliced_from(editor, r, neg->operands[0].slot, r.half) == r.x;
}

bool take_terms(const Editor& editor, Rotation& r, Slot straight, Slot crossed) {
  const Node* const first = r.match.take(straight, {"mul"});
  const Node* const second = r.match.take(crossed, {"mul"});
  if (first == nullptr || second == nullptr) return false;
  for (const auto& [turned, sin] : either_order(*second)) {
    if (!take_turn(editor, r, turned->slot)) continue;
    r.sin = sin->slot;
    const bool x_is_first = first->operands[0].slot == r.x;
    r.cos = first->operands[x_is_first ? 1 : 0].slot;
    return (x_is_first || first->operands[1].slot == r.x) && editor.same_sizes(r.cos, r.sin) &&
           editor.rank(r.cos) > 0 && editor.sizes(r.cos)->back() == 2 * r.half;
  }
  return false;
}

}  // namespace

std::optional<Rotation> Rotation::ending_in(Editor& editor, const Node& root) {
  const std::optional<Rotation> r = of_any_floats(editor, root);
  return r && editor.same_floats(r->x, r->cos) && editor.same_floats(r->x, r->sin) ? r
                                                                                   : std::nullopt;
}

std::optional<Rotation> Rotation::of_any_floats(Editor& editor, const Node& root) {
  if (!is_call(root, {"add"})) return std::nullopt;
  for (const auto& [straight, crossed] : either_order(root)) {
    Rotation rotation{Match(editor, root)};
    if (take_terms(editor, rotation, straight->slot, crossed->slot) &&
        editor.same_sizes(rotation.x, root.result()) && rotation.match.is_closed())
      return rotation;
  }
  return std::nullopt;
}

}  // namespace at::inline sconce::program
