#include <ATen/Functions.h>
#include <ATen/program/optimise/Convolutions.h>
#include <ATen/program/optimise/Optimise.h>

namespace at::inline sconce::program {
namespace {

bool is_strided_pointwise(const Editor& editor, const Node& call) {
  const std::vector<int64_t>* const weight = editor.sizes(call.operands[1].slot);
  const IValue& padding = call.operand_named("padding")->constant;
  return is_plain_convolution(editor, call) && has_number(call, "groups", 1) && weight != nullptr &&
         IntArrayRef(*weight).slice(2) == IntArrayRef{1, 1} && padding.isIntList() &&
         std::ranges::all_of(padding.toIntVector(), [](int64_t pad) { return pad == 0; });
}

std::optional<Operand> both_biases(Editor& editor, const Operand& a, const Operand& b) {
  if (a.is_none() || b.is_none()) return a.is_none() ? b : a;
  if (!editor.is_constant(a.slot) || !editor.is_constant(b.slot) ||
      !editor.same_floats(a.slot, b.slot) || !editor.same_sizes(a.slot, b.slot))
    return std::nullopt;
  return editor.add_constant(editor.assume(a.slot) + editor.assume(b.slot));
}

void join_residual(Editor& editor, const Node& call) {
  Match match(editor, call);
  const Node* const projection =
      match.take(call.operand_named("residual")->slot, {"conv2d", "convolution"});
  if (projection == nullptr || !is_strided_pointwise(editor, *projection) ||
      !has_number(call, "groups", 1) || !match.is_closed())
    return;
  const std::optional<Operand> bias =
      both_biases(editor, call.operands[2], projection->operands[2]);
  if (!bias) return;
  const auto of = [](const Node& node, const char* name) { return *node.operand_named(name); };
  Node fused =
      call_of("projected_convolution",
              {call.operands[0], call.operands[1], *bias, of(call, "stride"), of(call, "padding"),
               of(call, "dilation"), projection->operands[0], projection->operands[1],
               of(*projection, "stride"), of(call, "activation")});
  fused.origin = call.origin;
  match.replace(std::move(fused));
}

}  // namespace

void join_residuals(Draft& draft) {
  Editor::run(draft, [](Editor& editor, const Node& call) {
    if (is_call(call, {"fused_convolution"})) join_residual(editor, call);
  });
}

}  // namespace at::inline sconce::program
