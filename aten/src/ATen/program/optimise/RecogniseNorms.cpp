#include <ATen/program/optimise/Match.h>
#include <ATen/program/optimise/Optimise.h>

namespace at::inline sconce::program {
namespace {

// Takes a reduction of the last dimension alone, which it keeps. Returns its operand, or none.
Slot take_row_statistic(const Editor& editor, Match& match, Slot slot, std::string_view name) {
  const Node* const call = match.find(slot, {name});
  if (call == nullptr || call->operand_named("dim") == nullptr) return kNoSlot;
  const Slot rows = call->operands[0].slot;
  const Operand* const correction = call->operand_named("correction");
  if (editor.rank(rows) < 1 || !is_last_dim(*call->operand_named("dim"), editor.rank(rows)) ||
      !has_number(*call, "keepdim", 1) || editor.dtype(rows) != editor.dtype(slot) ||
      !has_number(*call, correction != nullptr ? "correction" : "unbiased", 0)) {
    return kNoSlot;
  }
  match.take(*call);
  return rows;
}

// What `square` is the square of, or none.
Slot take_square(Match& match, Slot square) {
  const Node* const call = match.take(square, {"mul", "pow", "square"});
  if (call == nullptr) return kNoSlot;
  const Slot x = call->operands[0].slot;
  return (is_one_of(*call, {"mul"}) ? call->operands[1].slot == x
                                    : has_number(*call, "exponent", 2))
             ? x
             : kNoSlot;
}

// T5 casts what it squares, and leaves the cast of what it scales to promotion.
bool is_cast_of(const Editor& editor, Match& match, Slot cast, Slot x) {
  const Node* const call = match.look_through(cast, {"_to_copy", "to"});
  return call != nullptr && call->operands[0].slot == x && editor.same_sizes(cast, x);
}

// What `centred` is without its rows' means, or none.
Slot take_centring(const Editor& editor, Match& match, Slot centred) {
  const Node* const difference = match.take(centred, {"sub"});
  if (difference == nullptr || !has_number(*difference, "alpha", 1)) return kNoSlot;
  const Slot x = take_row_statistic(editor, match, difference->operands[1].slot, "mean");
  return x == difference->operands[0].slot ? x : kNoSlot;
}

void replace_by_norm(const Editor& editor, const Match& match, bool centres, Slot x,
                     double epsilon) {
  const Operand shape{std::vector{editor.sizes(x)->back()}};
  Node norm = centres ? call_of("layer_norm", {use(x), shape, {}, {}, {epsilon}})
                      : call_of("rms_norm", {use(x), shape, {}, {epsilon}});
  if (editor.target().narrow && editor.dtype(x) == kFloat)
    norm.autocast = kFloat;  // As squares are.
  match.replace(std::move(norm));
}

// `root` is `scaled` over the root of `sum`, which should be a spread and an epsilon.
bool make_norm(const Editor& editor, Match match, const Node& root, Slot scaled, Slot sum) {
  const Node* const add = match.take(sum, {"add"});
  if (add == nullptr || editor.rank(scaled) < 1 || editor.sizes(scaled)->back() <= 0 ||
      !has_number(*add, "alpha", 1) || !add->operands[1].number()) {
    return false;
  }
  const double epsilon = add->operands[1].number()->toDouble();
  const Slot spread = add->operands[0].slot;
  const Slot varied = take_row_statistic(editor, match, spread, "var");
  if (varied == kNoSlot) {
    const Slot squared = take_square(match, take_row_statistic(editor, match, spread, "mean"));
    if (squared != scaled && !is_cast_of(editor, match, squared, scaled)) return false;
    scaled = squared;
  }
  if (!(epsilon >= 0) || editor.dtype(scaled) != editor.dtype(root.result())) return false;
  Match with_centring = match;
  const Slot x = take_centring(editor, with_centring, scaled);
  if (x != kNoSlot && (varied == kNoSlot || varied == x) && editor.same_sizes(x, scaled) &&
      with_centring.is_closed()) {
    replace_by_norm(editor, with_centring, true, x, epsilon);
    return true;
  }
  if (varied != kNoSlot || !match.is_closed()) return false;
  replace_by_norm(editor, match, false, scaled, epsilon);
  return true;
}

bool recognise_scaling(Editor& editor, const Node& root) {
  const bool divides = is_one_of(root, {"div"});
  if (root.operand_named("rounding_mode") != nullptr) return false;
  for (const auto& [scaled, factor] : either_order(root)) {
    Match match(editor, root);
    const Node* const power = match.take(factor->slot, {divides ? "sqrt" : "rsqrt", "pow"});
    if (power != nullptr && has_number(*power, "exponent", divides ? 0.5 : -0.5) &&
        make_norm(editor, match, root, scaled->slot, power->operands[0].slot)) {
      return true;
    }
    if (divides) break;
  }
  return false;
}

// A norm's own weight or bias, applied after it.
void absorb_parameter(Editor& editor, const Node& root) {
  const char* const name = is_one_of(root, {"mul"}) ? "weight" : "bias";
  for (const auto& [normalised, parameter] : either_order(root)) {
    Match match(editor, root);
    const Node* const norm = match.take(normalised->slot, {"layer_norm", "rms_norm"});
    if (norm == nullptr || norm->operand_named(name) == nullptr) continue;
    const auto is_given = [&](const char* argument) {
      return norm->operand_named(argument) != nullptr &&
             norm->operand_named(argument)->slot != kNoSlot;
    };
    const IValue& shape = norm->operands[1].constant;
    if (is_given(name) || is_given("bias") || !shape.isIntList() ||
        editor.sizes(parameter->slot) == nullptr ||
        *editor.sizes(parameter->slot) != shape.toIntVector() ||
        !editor.same_floats(parameter->slot, norm->result()) ||
        (is_given("weight") && !editor.same_floats(parameter->slot, norm->operands[2].slot)) ||
        !match.is_closed()) {
      continue;
    }
    Node whole = *norm;
    *whole.operand_named(name) = *parameter;
    return match.replace(std::move(whole));
  }
}

// The kernels compute in float32 anyway, and take parameters that are.
void absorb_casts(Editor& editor, const Node& cast) {
  Match match(editor, cast);
  const Node* const norm = match.take(cast.operands[0].slot, {"layer_norm", "rms_norm"});
  if (norm == nullptr || editor.target().narrow || editor.dtype(norm->result()) != kFloat) return;
  const Node* const widening = match.look_through(norm->operands[0].slot, {"_to_copy", "to"});
  if (widening == nullptr || !is_safe_elementwise(*widening, editor.values())) return;
  const Slot x = widening->operands[0].slot;
  if (!isReducedFloatingType(editor.dtype(x)) || !editor.same_floats(x, cast.result()) ||
      !match.is_closed())
    return;
  Node narrow = *norm;
  narrow.operands[0] = use(x);
  match.replace(std::move(narrow));
}

}  // namespace

void recognise_norms(Draft& draft) {
  Editor::run(draft, [](Editor& editor, const Node& root) {
    if (!isFloatingType(editor.dtype(root.result()))) return;
    if (is_call(root, {"div", "mul"}) && recognise_scaling(editor, root)) return;
    if (is_call(root, {"add", "mul"})) return absorb_parameter(editor, root);
    if (is_call(root, {"_to_copy", "to", "type_as"}) && is_safe_elementwise(root, editor.values()))
      absorb_casts(editor, root);
  });
}

}  // namespace at::inline sconce::program
