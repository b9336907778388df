// Rotary positions, x * cos + cat(-right, left) * sin, where left and right are the halves of x.
// The cat stops a chain. With a dimension of two for the halves of the result, this is
// left * (cos, sin) + right * (-sin, cos), which copies only the small tables.

#include <ATen/program/optimise/Match.h>
#include <ATen/program/optimise/Optimise.h>

namespace at::inline sconce::program {
namespace {

class Rotation {
 public:
  Rotation(Editor& editor, const Node& root) : editor_(editor), root_(root), match_(editor, root) {}

  bool read(Slot straight, Slot crossed) {
    const Node* const first = match_.take(straight, {"mul"});
    const Node* const second = match_.take(crossed, {"mul"});
    if (first == nullptr || second == nullptr) return false;
    for (const auto& [turned, sin] : either_order(*second)) {
      if (!take_turn(turned->slot)) continue;
      sin_ = sin->slot;
      const bool x_is_first = first->operands[0].slot == x_;
      cos_ = first->operands[x_is_first ? 1 : 0].slot;
      return (x_is_first || first->operands[1].slot == x_) &&
             editor_.same_sizes(x_, root_.result()) && editor_.same_sizes(cos_, sin_) &&
             editor_.rank(cos_) > 0 && editor_.sizes(cos_)->back() == 2 * half_ &&
             !editor_.same_sizes(cos_, x_) && editor_.same_floats(x_, cos_) &&
             editor_.same_floats(x_, sin_) && match_.is_closed();
    }
    return false;
  }

  void replace() {
    const auto product = [&](int64_t side, const Operand& upper, const Operand& lower) {
      const Operand table =
          insert("cat", {{.list = Operand::List::Tensors, .items = {upper, lower}}, {-2}}, cos_, 2);
      return insert("mul.Tensor", {half_of(x_, side), table}, x_, 2);
    };
    const Operand left = product(0, half_of(cos_, 0), half_of(sin_, 1));
    const Operand right = product(1, insert("neg", {half_of(sin_, 0)}, sin_, 1), half_of(cos_, 1));
    match_.replace(
        call_of("flatten.using_ints", {insert("add.Tensor", {left, right}, x_, 2), {-2}}));
  }

 private:
  bool take_turn(Slot turned) {
    const Node* const cat = match_.find(turned, {"cat"});
    if (cat == nullptr || cat->operands[0].items.size() != 2 || editor_.rank(turned) < 1 ||
        !is_last_dim(cat->operands[1], editor_.rank(turned)))
      return false;
    match_.take(*cat);
    half_ = editor_.sizes(turned)->back() / 2;
    const Node* const neg = match_.take(cat->operands[0].items[0].slot, {"neg"});
    x_ = sliced(cat->operands[0].items[1].slot, 0);
    return half_ > 0 && neg != nullptr && x_ != kNoSlot && editor_.same_sizes(x_, turned) &&
           sliced(neg->operands[0].slot, half_) == x_;
  }

  // What `slot` is the half of that begins at `start`.
  Slot sliced(Slot slot, int64_t start) {
    const Node* const slice = match_.look_through(slot, {"slice"});
    if (slice == nullptr || editor_.rank(slot) < 1 || editor_.sizes(slot)->back() != half_ ||
        !is_last_dim(slice->operands[1], editor_.rank(slot)) || !has_number(*slice, "step", 1))
      return kNoSlot;
    const Operand& given = slice->operands[2];
    const bool starts = given.is_none() ? start == 0 : given.is_number(static_cast<double>(start));
    return starts ? slice->operands[0].slot : kNoSlot;
  }

  // Its result is like `whole`, with [rows, half] for the last dimension.
  Operand insert(const char* name, std::vector<Operand> operands, Slot whole, int64_t rows,
                 int64_t halves = 1) {
    Value result = editor_.values()[whole];
    std::vector<int64_t>& sizes = result.sizes.value();
    sizes.back() = rows;
    sizes.push_back(halves * half_);
    return editor_.insert(root_, call_of(name, std::move(operands)), std::move(result));
  }

  Operand half_of(Slot whole, int64_t side) {
    const Operand row = insert("unsqueeze", {use(whole), {-2}}, whole, 1, 2);
    return insert("narrow", {row, {-1}, {side * half_}, {half_}}, whole, 1);
  }

  Editor& editor_;
  const Node& root_;
  Match match_;
  Slot x_ = kNoSlot, cos_ = kNoSlot, sin_ = kNoSlot;
  int64_t half_ = 0;
};

}  // namespace

void recognise_rotations(Draft& draft) {
  Editor::run(draft, [](Editor& editor, const Node& call) {
    if (!is_call(call, {"add"})) return;
    for (const auto& [straight, crossed] : either_order(call)) {
      Rotation rotation(editor, call);
      if (rotation.read(straight->slot, crossed->slot)) return rotation.replace();
    }
  });
}

}  // namespace at::inline sconce::program
