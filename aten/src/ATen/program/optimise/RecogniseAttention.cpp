#include <ATen/program/optimise/Optimise.h>
#include <ATen/program/optimise/WrittenAttention.h>

#include <cmath>

namespace at::inline sconce::program {
namespace {

constexpr int kMostStepsInARow = 4;

// Reads softmax(query * key^T * scale + masks) * value, from its end.
class AttentionReader {
 public:
  /// In a sum of two tensors as large as the scores, `likelier_term` is taken for the scores.
  AttentionReader(Editor& editor, const Node& root, size_t likelier_term)
      : editor_(editor), root_(root), match_(editor, root), likelier_term_(likelier_term) {}

  bool replace() {
    Slot scores = take_softmax(take_casts(take_reshapes(take_casts(root_.operands[0].slot))));
    if (editor_.rank(scores) < 3 || editor_.rank(root_.result()) < 3) return false;
    read_.softmax_input = scores;
    scores = take_casts(scores);
    for (int step = 0; step < kMostStepsInARow; ++step) scores = take_reshapes(take_masks(scores));
    const Operand* const factors = take_product(take_scales(take_reshapes(take_scales(scores))));
    if (factors == nullptr || editor_.rank(read_.first_product->result()) < 3 || broadcasts_scores_)
      return false;
    read_.last_product = &root_;
    read_.query = before_scales(factors[0].slot);
    read_.key = before_scales(match_.before_transpose(before_scales(factors[1].slot)));
    read_.value = match_.before_copies(root_.operands[1].slot);
    return replace_by_operator(editor_, match_, read_);
  }

 private:
  // Those that leave each matrix as it is.
  Slot take_reshapes(Slot slot) {
    for (int step = 0; step < kMostStepsInARow; ++step) {
      const Node* const call =
          match_.find(slot, {"_unsafe_view", "flatten", "reshape", "unflatten", "view"});
      if (call == nullptr || reads_layout(*call)) break;
      const Slot inner = call->operands[0].slot;
      if (editor_.rank(slot) < 3 || editor_.rank(inner) < 3 ||
          !std::equal(editor_.sizes(slot)->end() - 2, editor_.sizes(slot)->end(),
                      editor_.sizes(inner)->end() - 2))
        break;
      match_.take(*call);
      slot = inner;
    }
    return slot;
  }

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
    read_.zeroes_blind_rows = guard != nullptr || is_one_of(*softmax, {"_safe_softmax"});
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
      ScoreMask mask{.scores = scores};
      size_t inner = 0;
      if (is_one_of(*call, {"add"})) {
        inner = editor_.same_sizes(given[likelier_term_].slot, scores) ? likelier_term_
                                                                       : 1 - likelier_term_;
        mask.slot = given[1 - inner].slot;
      } else {
        const bool is_where = is_one_of(*call, {"where"});
        if (is_where) inner = editor_.rank(given[1].slot) > 0 ? 1 : 2;
        const std::optional<double> fill = match_.number(given[inner == 2 ? 1 : 2], -INFINITY);
        if (!fill) break;
        mask = {given[is_where ? 0 : 1].slot, rounded(*fill, editor_.dtype(scores)), inner == 1,
                scores};
      }
      if (editor_.rank(mask.slot) < 1) break;
      match_.take(*call);
      read_.masks.insert(read_.masks.begin(), mask);
      broadcasts_scores_ |= !editor_.same_sizes(given[inner].slot, scores);
      scores = given[inner].slot;
    }
    return scores;
  }

  // The operands of the product that makes `slot`, after those that only baddbmm has.
  const Operand* take_product(Slot slot) {
    read_.first_product = match_.take(slot, {"baddbmm", "bmm", "matmul"});
    if (read_.first_product == nullptr) return nullptr;
    const Operand* const given = read_.first_product->operands.data();
    if (!is_one_of(*read_.first_product, {"baddbmm"})) return given;
    if (!has_number(*read_.first_product, "beta", 0)) {
      if (!has_number(*read_.first_product, "beta", 1) || read_.scale != 1 ||
          editor_.rank(given[0].slot) < 1)
        return nullptr;
      read_.masks.insert(read_.masks.begin(), {.slot = given[0].slot, .scores = slot});
    }
    read_.scale *= read_.first_product->operand_named("alpha")->number().value_or(NAN).toDouble();
    return given + 1;
  }

  // Moves the factor of `slot` into the scale, if it is a multiple of something.
  const Node* absorb_scale(Slot slot) {
    const Node* const call = match_.find(slot, {"div", "mul"});
    if (call == nullptr || call->operand_named("rounding_mode") != nullptr) return nullptr;
    const std::optional<double> factor = match_.number(call->operands[1], 1);
    if (!factor) return nullptr;
    read_.scale *= is_one_of(*call, {"div"}) ? 1 / *factor : *factor;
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
  size_t likelier_term_;
  WrittenAttention read_;
  bool broadcasts_scores_ = false;
};

// Heads that were joined for the last product are split again after it.
void drop_round_trip(Editor& editor, const Node& view) {
  const Node* const joined = editor.producer(view.operands[0].slot);
  if (joined == nullptr || !is_call(*joined, {"flatten"}) || reads_layout(view)) return;
  const Slot split = joined->operands[0].slot;
  if (editor.same_sizes(split, view.result()) && editor.is_private(view.result()) &&
      editor.is_private(split))
    editor.bypass(view, split);
}

}  // namespace

void recognise_attention(Draft& draft) {
  Editor::run(draft, [](Editor& editor, const Node& call) {
    if (is_call(call, {"_unsafe_view", "reshape", "view"})) return drop_round_trip(editor, call);
    if (!is_call(call, {"bmm", "matmul"}) || !isFloatingType(editor.dtype(call.result()))) return;
    for (const size_t likelier_term : {0, 1}) {
      if (AttentionReader(editor, call, likelier_term).replace()) return;
    }
  });
  group_heads(draft);
}

}  // namespace at::inline sconce::program
