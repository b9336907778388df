// The cat in a rotation stops a chain. With a dimension of two for the halves of the result, it is
// left * (cos, sin) + right * (-sin, cos), which copies only the small tables.

#include <ATen/program/optimise/Optimise.h>
#include <ATen/program/optimise/Rotation.h>

namespace at::inline sconce::program {
namespace {

void spell_as_chain(Editor& editor, const Node& root, const Rotation& r) {
  // Its result is like `whole`, with [rows, half] for the last dimension.
  const auto insert = [&](const char* name, std::vector<Operand> operands, Slot whole, int64_t rows,
                          int64_t halves = 1) {
    Value result = editor.values()[whole];
    std::vector<int64_t>& sizes = result.sizes.value();
    sizes.back() = rows;
    sizes.push_back(halves * r.half);
    return editor.insert(root, call_of(name, std::move(operands)), std::move(result));
  };
  const auto half_of = [&](Slot whole, int64_t side) {
    const Operand row = insert("unsqueeze", {use(whole), {-2}}, whole, 1, 2);
    return insert("narrow", {row, {-1}, {side * r.half}, {r.half}}, whole, 1);
  };
  const auto product = [&](int64_t side, const Operand& upper, const Operand& lower) {
    const Operand table =
        insert("cat", {{.list = Operand::List::Tensors, .items = {upper, lower}}, {-2}}, r.cos, 2);
    return insert("mul.Tensor", {half_of(r.x, side), table}, r.x, 2);
  };
  const Operand left = product(0, half_of(r.cos, 0), half_of(r.sin, 1));
  const Operand right = product(1, insert("neg", {half_of(r.sin, 0)}, r.sin, 1), half_of(r.cos, 1));
  r.match.replace(
      call_of("flatten.using_ints", {insert("add.Tensor", {left, right}, r.x, 2), {-2}}));
}

}  // namespace

void recognise_rotations(Draft& draft) {
  Editor::run(draft, [](Editor& editor, const Node& call) {
    const std::optional<Rotation> rotation = Rotation::ending_in(editor, call);
    if (rotation && !editor.same_sizes(rotation->cos, rotation->x))
      spell_as_chain(editor, call, *rotation);
  });
}

}  // namespace at::inline sconce::program
