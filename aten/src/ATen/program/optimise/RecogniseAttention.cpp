#include <ATen/program/optimise/Match.h>
#include <ATen/program/optimise/Optimise.h>
#include <ATen/program/optimise/ScoreMasks.h>

#include <cmath>

namespace at::inline sconce::program {
namespace {

constexpr int kMostStepsInARow = 4;

// Reads softmax(query * key^T * scale + masks) * value, from its end.
class AttentionReader {
 public:
  AttentionReader(Editor& editor, const Node& root)
      : editor_(editor), root_(root), match_(editor, root) {}

  bool read() {
    const Slot scores = take_softmax(take_casts(root_.operands[0].slot));
    if (editor_.rank(scores) < 3) return false;
    const Operand* const factors = take_product(take_scales(take_masks(take_casts(scores))));
    if (factors == nullptr || !editor_.same_sizes(product_->result(), scores)) return false;
    query_ = before_scales(factors[0].slot);
    key_ = before_scales(match_.before_transpose(before_scales(factors[1].slot)));
    value_ = match_.before_copies(root_.operands[1].slot);
    const ScalarType dtype = editor_.dtype(root_.result());
    const auto leading = [&](Slot slot) {
      return IntArrayRef(*editor_.sizes(slot)).slice(0, editor_.rank(slot) - 2);
    };
    const auto fits = [&](Slot slot) {
      return !match_.is_made_by_a_part(slot) && editor_.rank(slot) == editor_.rank(scores) &&
             leading(slot) == leading(scores) && editor_.dtype(slot) == dtype;
    };
    const auto is_part = [&](const ScoreMask& mask) { return match_.is_made_by_a_part(mask.slot); };
    return fits(query_) && fits(key_) && fits(value_) && std::ranges::none_of(masks_, is_part) &&
           can_merge(editor_, masks_, dtype) && scale_ > 0 && std::isfinite(scale_) &&
           match_.is_closed();
  }

  void replace() {
    Node attention = call_of("scaled_dot_product_attention",
                             {use(query_), use(key_), use(value_),
                              merge_masks(editor_, root_, masks_, zeroes_hidden_rows_)});
    *attention.operand_named("scale") = {scale_};
    attention.origin = product_->origin;
    match_.replace(std::move(attention));
  }

 private:
  Slot take_casts(Slot slot) {
    for (int step = 0; step < kMostStepsInARow; ++step) {
      const Node* const call =
          match_.find(slot, {"_to_copy", "clone", "contiguous", "expand", "to", "type_as"});
      if (call == nullptr || !editor_.same_sizes(slot, call->operands[0].slot) ||
          !isFloatingType(editor_.dtype(call->operands[0].slot)) ||
          isFloat8Type(editor_.dtype(call->operands[0].slot))) {
        break;
      }
      match_.take(*call);
      slot = call->operands[0].slot;
    }
    return slot;
  }

  Slot take_softmax(Slot weights) {
    const Node* const guard = match_.take(weights, {"where"});
    if (guard != nullptr) weights = guard->operands[2].slot;
    const Node* const softmax = match_.take(weights, {"_safe_softmax", "_softmax", "softmax"});
    if (softmax == nullptr || !is_last_dim(softmax->operands[1], editor_.rank(weights)))
      return kNoSlot;
    const Slot scores = softmax->operands[0].slot;
    zeroes_hidden_rows_ = guard != nullptr || is_one_of(*softmax, {"_safe_softmax"});
    return guard == nullptr || take_guard(*guard, scores) ? scores : kNoSlot;
  }

  // How _safe_softmax decomposes: zeros where no score is other than minus infinity.
  bool take_guard(const Node& guard, Slot scores) {
    const Node* const zeros = match_.take(guard.operands[1].slot, {"full_like"});
    const Node* call = &guard;
    for (const char* name : {"logical_not", "any", "logical_not", "eq"}) {
      call = match_.take(call->operands[0].slot, {name});
      if (call == nullptr) return false;
      if (is_one_of(*call, {"any"}) &&
          (call->operands.size() != 3 || !has_number(*call, "keepdim", 1) ||
           !is_last_dim(call->operands[1], editor_.rank(scores)))) {
        return false;
      }
    }
    return zeros != nullptr && has_number(*zeros, "fill_value", 0) &&
           editor_.same_sizes(zeros->result(), scores) &&
           editor_.same_sizes(guard.result(), scores) && call->operands[0].slot == scores &&
           call->operands[1].is_number(-INFINITY);
  }

  Slot take_masks(Slot scores) {
    for (int step = 0; step < kMostStepsInARow; ++step) {
      const Node* const call = match_.find(scores, {"add", "masked_fill", "where"});
      if (call == nullptr || !has_number(*call, "alpha", 1)) break;
      const std::vector<Operand>& given = call->operands;
      ScoreMask mask;
      size_t inner = 0;
      if (is_one_of(*call, {"add"})) {
        inner = editor_.same_sizes(given[0].slot, scores) ? 0 : 1;
        mask.slot = given[1 - inner].slot;
      } else {
        const bool is_where = is_one_of(*call, {"where"});
        if (is_where) inner = editor_.rank(given[1].slot) > 0 ? 1 : 2;
        const std::optional<double> fill = match_.number(given[inner == 2 ? 1 : 2]);
        if (!fill) break;
        mask = {given[is_where ? 0 : 1].slot, rounded(*fill, editor_.dtype(scores)), inner == 1};
      }
      if (editor_.rank(mask.slot) < 1) break;
      match_.take(*call);
      masks_.insert(masks_.begin(), mask);
      scores = given[inner].slot;
    }
    return scores;
  }

  // The operands of the product that makes `slot`, after those that only baddbmm has.
  const Operand* take_product(Slot slot) {
    product_ = match_.take(slot, {"baddbmm", "bmm", "matmul"});
    if (product_ == nullptr) return nullptr;
    const Operand* const given = product_->operands.data();
    if (!is_one_of(*product_, {"baddbmm"})) return given;
    if (!has_number(*product_, "beta", 0)) {
      if (!has_number(*product_, "beta", 1) || scale_ != 1 || editor_.rank(given[0].slot) < 1)
        return nullptr;
      masks_.insert(masks_.begin(), {given[0].slot});
    }
    scale_ *= product_->operand_named("alpha")->number().value_or(NAN).toDouble();
    return given + 1;
  }

  // Moves the factor of `slot` into the scale, if it is a multiple of something.
  const Node* absorb_scale(Slot slot) {
    const Node* const call = match_.find(slot, {"div", "mul"});
    if (call == nullptr || call->operand_named("rounding_mode") != nullptr) return nullptr;
    const std::optional<double> factor = match_.number(call->operands[1]);
    if (!factor) return nullptr;
    scale_ *= is_one_of(*call, {"div"}) ? 1 / *factor : *factor;
    return call;
  }

  Slot take_scales(Slot slot) {
    for (int step = 0; step < kMostStepsInARow; ++step) {
      const Node* const call = absorb_scale(slot);
      if (call == nullptr) break;
      match_.take(*call);
      slot = call->operands[0].slot;
    }
    return slot;
  }

  Slot before_scales(Slot slot) {
    slot = match_.before_copies(slot);
    const Node* const call =
        slot != kNoSlot && !editor_.is_written(slot) ? absorb_scale(slot) : nullptr;
    return call != nullptr
               ? match_.before_copies(match_.look_through(slot, {"div", "mul"})->operands[0].slot)
               : slot;
  }

  Editor& editor_;
  const Node& root_;
  Match match_;
  const Node* product_ = nullptr;
  Slot query_ = kNoSlot, key_ = kNoSlot, value_ = kNoSlot;
  std::vector<ScoreMask> masks_;
  double scale_ = 1;
  bool zeroes_hidden_rows_ = false;
};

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

void group_heads(Editor& editor, const Node& attention) {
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

void recognise_attention(Draft& draft) {
  Editor::run(draft, [](Editor& editor, const Node& call) {
    if (is_call(call, {"bmm", "matmul"}) && isFloatingType(editor.dtype(call.result()))) {
      AttentionReader reader(editor, call);
      if (reader.read()) reader.replace();
    }
    if (is_call(call, {"scaled_dot_product_attention"})) group_heads(editor, call);
  });
}

}  // namespace at::inline sconce::program
