#include <ATen/program/optimise/Match.h>
#include <ATen/program/optimise/Optimise.h>

namespace at::inline sconce::program {
namespace {

std::vector<int64_t> with_last_sizes(std::vector<int64_t> sizes, IntArrayRef last) {
  std::ranges::copy(last, sizes.end() - std::ssize(last));
  return sizes;
}

// The one matrix that every item of a batch multiplies by, or none.
Slot shared_matrix(const Editor& editor, Match& match, Slot right) {
  if (editor.rank(right) == 2) return right;
  right = match.before_copies(right);
  const Node* const expand = match.look_through(right, {"expand"});
  if (expand == nullptr || editor.rank(right) < 2) return kNoSlot;
  const Slot matrix = expand->operands[0].slot;
  const IntArrayRef sizes = *editor.sizes(right);
  return editor.rank(matrix) == 2 && *editor.sizes(matrix) == sizes.slice(sizes.size() - 2)
             ? matrix
             : kNoSlot;
}

void make_linear(Editor& editor, const Node& product) {
  const bool has_bias = is_one_of(product, {"addmm"});
  const Operand bias = has_bias ? product.operands[0] : Operand();
  const Operand left = product.operands[has_bias ? 1 : 0];
  const Slot right = product.operands[has_bias ? 2 : 1].slot;
  if (!has_number(product, "alpha", 1) || !has_number(product, "beta", 1) ||
      (has_bias && editor.rank(bias.slot) != 1) ||
      editor.rank(left.slot) < std::max<int64_t>(editor.rank(right), 2) ||
      (editor.rank(right) > 2 && !is_one_of(product, {"bmm"}))) {
    return;
  }
  Match match(editor, product);
  const Slot matrix = shared_matrix(editor, match, right);
  if (matrix == kNoSlot) return;
  Slot weight = match.before_transpose(matrix);
  if (!match.is_closed()) return;
  if (weight == kNoSlot) {
    Value transposed = editor.values()[matrix];
    std::ranges::reverse(*transposed.sizes);
    weight = editor.insert(product, call_of("t", {use(matrix)}), transposed).slot;
  }
  match.replace(call_of("linear", {left, use(weight), bias}));
}

// A product of flattened operands, and the view that undoes that.
void unflatten_product(Editor& editor, const Node& view) {
  Match match(editor, view);
  const Node* const product = match.take(view.operands[0].slot, {"bmm", "linear"});
  if (product == nullptr || reads_layout(view)) return;
  const bool is_linear = is_one_of(*product, {"linear"});
  const size_t kept = is_linear ? 1 : 2;
  const auto last_sizes = [&](Slot slot) {
    return editor.rank(slot) >= 2 ? IntArrayRef(*editor.sizes(slot)).slice(editor.rank(slot) - kept)
                                  : IntArrayRef();
  };
  if (last_sizes(view.result()).empty() ||
      last_sizes(view.result()) != last_sizes(product->result()) ||
      (is_linear && (editor.rank(product->operands[1].slot) != 2 ||
                     editor.rank(product->operands[2].slot) > 1))) {
    return;
  }
  std::vector<Operand> operands = product->operands;
  for (size_t i = 0; i < kept; ++i) {
    Slot& slot = operands[i].slot;
    if (last_sizes(slot).empty()) return;
    slot = match.before_reshapes(slot,
                                 with_last_sizes(*editor.sizes(view.result()), last_sizes(slot)));
    if (slot == kNoSlot) return;
  }
  if (match.is_closed())
    match.replace(call_of(is_linear ? "linear" : "matmul", std::move(operands)));
}

}  // namespace

void recognise_products(Draft& draft) {
  Editor::run(draft, [](Editor& editor, const Node& call) {
    if (!isFloatingType(editor.dtype(call.result()))) return;
    if (is_call(call, {"addmm", "bmm", "matmul", "mm"})) return make_linear(editor, call);
    if (is_call(call, {"_unsafe_view", "reshape", "view"})) unflatten_product(editor, call);
  });
}

}  // namespace at::inline sconce::program
