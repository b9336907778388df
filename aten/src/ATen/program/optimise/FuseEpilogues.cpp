#include <ATen/Functions.h>
#include <ATen/program/optimise/Convolutions.h>
#include <ATen/program/optimise/Optimise.h>
#include <ATen/program/optimise/RecogniseActivations.h>

namespace at::inline sconce::program {
namespace {

// The product or convolution that makes `slot` as its fused operator, if it has no activation yet.
std::optional<Node> take_open_epilogue(const Editor& editor, Match& match, Slot slot) {
  const Node* const call = editor.producer(slot);
  if (call == nullptr || !isFloatingType(editor.dtype(slot))) return std::nullopt;
  match.take(*call);
  const std::vector<Operand>& given = call->operands;
  if (is_call(*call, {"fused_convolution", "fused_linear", "quantized_linear"}))
    return has_no_activation(*call) ? std::optional(*call) : std::nullopt;
  if (is_call(*call, {"linear"}) && editor.rank(given[1].slot) == 2)
    return call_of("fused_linear", {given[0], given[1], given[2], {kNoActivation}});
  if (!is_plain_convolution(editor, *call)) return std::nullopt;
  return call_of("fused_convolution", {given[0],
                                       given[1],
                                       given[2],
                                       {},
                                       given[3],
                                       given[4],
                                       given[5],
                                       *call->operand_named("groups"),
                                       {kNoActivation}});
}

void fuse_addition(Editor& editor, const Node& add) {
  for (const auto& [product, term] : either_order(add)) {
    Match match(editor, add);
    std::optional<Node> fused = take_open_epilogue(editor, match, product->slot);
    if (!fused || !editor.same_floats(product->slot, term->slot) ||
        !editor.same_sizes(product->slot, add.result()) || !match.is_closed()) {
      continue;
    }
    const bool is_bias = !is_one_of(*fused, {"fused_convolution"}) &&
                         editor.rank(term->slot) == 1 && editor.rank(add.result()) > 1 &&
                         editor.sizes(term->slot)->back() == editor.sizes(add.result())->back();
    Operand& place = *fused->operand_named(is_bias ? "bias" : "residual");
    if (!place.is_none() || (!is_bias && !editor.same_sizes(term->slot, add.result()))) continue;
    place = *term;
    return match.replace(std::move(*fused));
  }
}

void activate_product(const Editor& editor, Match match, Slot product, std::string_view name) {
  std::optional<Node> fused = take_open_epilogue(editor, match, product);
  if (!fused || !match.is_closed()) return;
  *fused->operand_named("activation") = {name};
  match.replace(std::move(*fused));
}

void fuse_quick_gelu(Editor& editor, const Node& root) {
  Match match(editor, root);
  const Slot product = take_quick_gelu(editor, match, root);
  activate_product(editor, match, product, "quick_gelu");
}

void fuse_activation(Editor& editor, const Node& activation) {
  if (const std::optional<std::string_view> name = activation_name(activation))
    activate_product(editor, Match(editor, activation), activation.operands[0].slot, *name);
}

}  // namespace

void fuse_epilogues(Draft& draft) {
  Editor::run(draft, [](Editor& editor, const Node& call) {
    if (is_call(call, {"add"})) return fuse_addition(editor, call);
    if (is_call(call, {"mul"})) return fuse_quick_gelu(editor, call);
    fuse_activation(editor, call);
  });
}

}  // namespace at::inline sconce::program
