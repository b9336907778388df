// With a few rows, a product takes as long as reading its weights, and any other launch is time in
// which none are read. So the norm before it and the gate after it join it.

#include <ATen/native/matmul/ProjectionProblem.h>
#include <ATen/program/optimise/Match.h>
#include <ATen/program/optimise/Optimise.h>

namespace at::inline sconce::program {
namespace {

bool may_have_few_rows(const Editor& editor, Slot input, int64_t most) {
  if (editor.rank(input) < 1) return false;
  int64_t rows = 1;
  for (const int64_t size : IntArrayRef(*editor.sizes(input)).slice(0, editor.rank(input) - 1))
    rows = std::min(rows * std::max<int64_t>(size, 1), most + 1);
  return rows <= most;
}

// As it will be at run time, or Undefined if that is not 16 bits.
ScalarType packed_dtype(const Editor& editor, Slot slot) {
  if (isReducedFloatingType(editor.dtype(slot))) return editor.dtype(slot);
  const bool is_narrowed = editor.dtype(slot) == kFloat && editor.same_floats(slot, slot);
  return is_narrowed ? editor.target().narrow.value_or(ScalarType::Undefined)
                     : ScalarType::Undefined;
}

void absorb_norm(Editor& editor, Match& match, Node& projection) {
  Match with_norm = match;
  const Slot input = projection.operands[0].slot;
  const Node* const norm = with_norm.take(input, {"rms_norm"});
  if (norm == nullptr) return;
  const Slot weight = norm->operand_named("weight")->slot;
  if (!editor.is_constant(weight) || editor.rank(weight) != 1 || !with_norm.is_closed() ||
      !editor.same_floats(norm->operands[0].slot, input) ||
      projection.operand_named("residual")->slot == input)
    return;
  const Tensor scales = editor.assume(weight);
  const Tensor packed = scales.to(packed_dtype(editor, input));
  const bool is_cast = packed.scalar_type() != scales.scalar_type();
  // A weight may be out of range where the norm's result is not.
  if (is_cast && !is_all_finite(packed)) return;
  projection.operands[0] = norm->operands[0];
  *projection.operand_named("norm_weight") = is_cast ? editor.add_constant(packed) : use(weight);
  *projection.operand_named("eps") = *norm->operand_named("eps");
  match = with_norm;
}

void make_projection(Editor& editor, const Node& product) {
  const bool is_quantized = is_one_of(product, {"quantized_linear"});
  const ArrayRef<Operand> weights = ArrayRef(product.operands).slice(1, is_quantized ? 2 : 1);
  const auto is_constant_matrix = [&](const Operand& operand) {
    return editor.is_constant(operand.slot) && editor.rank(operand.slot) == 2;
  };
  const Slot input = product.operands[0].slot;
  if (packed_dtype(editor, input) == ScalarType::Undefined ||
      !may_have_few_rows(editor, input, native::most_projected_rows(is_quantized)) ||
      !std::ranges::all_of(weights, is_constant_matrix))
    return;
  Node projection = call_of("_project", {product.operands[0], weights[0]});
  for (const char* name : {"scales", "bias", "activation", "residual"}) {
    if (const Operand* const operand = product.operand_named(name))
      *projection.operand_named(name) = *operand;
  }
  for (const Operand& weight : weights) editor.assume(weight.slot);
  Match match(editor, product);
  absorb_norm(editor, match, projection);
  match.replace(std::move(projection));
}

// A match does not see into a list, so the two halves of a projection become a call each.
void name_halves(Editor& editor, const Node& chunk) {
  const Slot whole = chunk.operands[0].slot;
  const Node* const projection = editor.producer(whole);
  const auto& halves = chunk.results[0].slots;
  if (projection == nullptr || !is_call(*projection, {"_project"}) || halves.size() != 2 ||
      editor.rank(whole) < 1 || !is_last_dim(*chunk.operand_named("dim"), editor.rank(whole)) ||
      !editor.same_sizes(halves[0], halves[1]))
    return;
  const int64_t length = editor.sizes(halves[0])->back();
  if (length <= 0) return;
  const auto half = [&](int64_t which) {
    Node narrow = call_of("narrow", {use(whole), {-1}, {which * length}, {length}});
    return editor.insert(chunk, std::move(narrow), editor.values()[halves[which]]).slot;
  };
  editor.bypass(chunk, {half(0), half(1)});
}

// The projection that `slot` is a half of, and which.
std::optional<std::pair<Slot, int64_t>> take_half(const Editor& editor, Match& match, Slot slot) {
  const Node* const part = match.take(slot, {"narrow", "slice"});
  if (part == nullptr || editor.rank(slot) < 1) return std::nullopt;
  const Slot whole = part->operands[0].slot;
  const int64_t length = editor.sizes(slot)->back();
  if (length <= 0 || editor.rank(whole) < 1 || editor.sizes(whole)->back() != 2 * length ||
      !is_last_dim(part->operands[1], editor.rank(whole)) || !has_number(*part, "step", 1))
    return std::nullopt;
  const Operand& start = part->operands[2];
  if (start.is_none() || start.is_number(0)) return {{whole, 0}};
  if (start.is_number(static_cast<double>(length))) return {{whole, 1}};
  return std::nullopt;
}

void absorb_gate(Editor& editor, const Node& product) {
  for (const auto& [opened, other] : either_order(product)) {
    Match match(editor, product);
    const Node* const call = editor.producer(opened->slot);
    const std::optional<std::string_view> activation =
        call != nullptr ? activation_name(*call) : std::nullopt;
    if (!activation) continue;
    match.take(*call);
    const auto gate = take_half(editor, match, call->operands[0].slot);
    const auto rest = take_half(editor, match, other->slot);
    if (!gate || !rest || gate->first != rest->first || gate->second == rest->second) continue;
    const Node* const halves = match.take(gate->first, {"_project"});
    if (halves == nullptr || !has_no_activation(*halves) ||
        !halves->operand_named("residual")->is_none() || !match.is_closed())
      continue;
    Node gated = *halves;
    *gated.operand_named("activation") = {*activation};
    *gated.operand_named("gate") = {gate->second};
    return match.replace(std::move(gated));
  }
}

}  // namespace

void fuse_projections(Draft& draft) {
  Editor::run(draft, [](Editor& editor, const Node& call) {
    if (is_call(call, {"fused_linear", "linear", "quantized_linear"}))
      return make_projection(editor, call);
    if (is_call(call, {"chunk", "split", "split_with_sizes"})) name_halves(editor, call);
  });
  Editor::run(draft, [](Editor& editor, const Node& call) {
    if (is_call(call, {"mul"})) absorb_gate(editor, call);
  });
  const Node* previous = nullptr;
  Editor::run(draft, [&](Editor& editor, const Node& call) {
    if (!is_call(call, {"_project"})) return;
    if (previous != nullptr)
      editor.set_operand(*previous, previous->operands.size() - 1, *call.operand_named("weight"));
    previous = &call;
  });
}

}  // namespace at::inline sconce::program
