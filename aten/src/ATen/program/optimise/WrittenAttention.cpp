#include <ATen/program/optimise/WrittenAttention.h>

#include <ATen/program/optimise/LeadingSizes.h>

#include <cmath>

namespace at::inline sconce::program {
namespace {

class AttentionWriter {
 public:
  AttentionWriter(Editor& editor, Match match, WrittenAttention read)
      : editor_(editor),
        match_(std::move(match)),
        read_(std::move(read)),
        root_(*read_.last_product),
        scores_(read_.first_product->result()),
        dtypes_{editor.dtype(root_.result()), editor.dtype(scores_)},
        sizes_(*editor.sizes(scores_)) {
    // The operator is quickest with batches and heads apart, and no more dimensions.
    const auto consider = [&](Slot scores) {
      if (sizes_.size() != 4 && editor.rank(scores) == 4) sizes_ = *editor.sizes(scores);
    };
    consider(read_.softmax_input);
    for (const ScoreMask& mask : read_.masks) consider(mask.scores);
  }

  bool can_write() {
    const auto suits = [&](const ScoreMask& mask) {
      return !match_.is_made_by_a_part(mask.slot) &&
             can_regroup(editor_, mask.slot, *editor_.sizes(mask.scores), sizes_);
    };
    read_.query = before_widening(read_.query);
    read_.key = before_widening(read_.key);
    return settle(read_.query, scores_) && settle(read_.key, scores_) &&
           settle(read_.value, root_.operands[0].slot) && std::ranges::all_of(read_.masks, suits) &&
           can_merge(editor_, read_.masks, dtypes_) && read_.scale > 0 &&
           std::isfinite(read_.scale) && match_.is_closed();
  }

  void write() {
    for (Slot* heads : {&read_.query, &read_.key, &read_.value}) {
      const std::vector<int64_t> sizes = *editor_.sizes(*heads);
      *heads = regroup(editor_, root_, *heads, sizes, with_matrices_of(*heads), kNoSlot);
    }
    bool adds_mask = false;
    for (ScoreMask& mask : read_.masks) {
      const std::vector<int64_t> scores = *editor_.sizes(mask.scores);
      mask.slot = regroup(editor_, root_, mask.slot, scores, sizes_, read_.query);
      adds_mask |= !mask.fill;
    }
    const auto [mask, replaced] = merge_masks(editor_, root_, read_.masks, dtypes_);
    Node attention =
        call_of("scaled_dot_product_attention.as_written", {use(read_.query),
                                                            use(read_.key),
                                                            use(read_.value),
                                                            mask,
                                                            {0.0},
                                                            {false},
                                                            {read_.scale},
                                                            {false},
                                                            mask,
                                                            replaced,
                                                            {adds_mask},
                                                            {read_.zeroes_blind_rows}});
    attention.origin = read_.first_product->origin;

    Value result = editor_.values()[root_.result()];
    const std::vector<int64_t> wanted = *editor_.sizes(root_.result());
    result.sizes = with_matrices_of(root_.result());
    if (result.sizes == wanted) return match_.replace(std::move(attention));
    const Slot attended = editor_.insert(root_, std::move(attention), std::move(result)).slot;
    match_.replace(regrouping(editor_, attended, wanted));
  }

 private:
  std::vector<int64_t> with_matrices_of(Slot slot) const {
    std::vector<int64_t> sizes = sizes_;
    std::copy(editor_.sizes(slot)->end() - 2, editor_.sizes(slot)->end(), sizes.end() - 2);
    return sizes;
  }

  // The operator sums 16-bit products in float32 anyway.
  Slot before_widening(Slot slot) {
    const Node* const cast = match_.find(slot, {"_to_copy", "to"});
    if (cast == nullptr || editor_.dtype(slot) != kFloat || !isReducedFloatingType(dtypes_.heads) ||
        editor_.dtype(cast->operands[0].slot) != dtypes_.heads)
      return slot;
    return match_.look_through(slot, {"_to_copy", "to"})->operands[0].slot;
  }

  // Whether there is one of `heads` for each matrix of `scores`. Looks back past a regrouping.
  bool settle(Slot& heads, Slot scores) {
    const auto leading = [&](Slot slot) {
      return IntArrayRef(*editor_.sizes(slot)).slice(0, editor_.rank(slot) - 2);
    };
    if (editor_.rank(heads) < 3 || editor_.rank(heads) != editor_.rank(scores) ||
        leading(heads) != leading(scores) || !split_between(*editor_.sizes(scores), sizes_) ||
        editor_.dtype(heads) != dtypes_.heads)
      return false;
    Match further = match_;
    const Slot earlier = further.before_reshapes(heads, with_matrices_of(heads));
    if (earlier != kNoSlot) {
      match_ = further;
      heads = earlier;
    }
    return !match_.is_made_by_a_part(heads);
  }

  Editor& editor_;
  Match match_;
  WrittenAttention read_;
  const Node& root_;
  Slot scores_;
  ScoreDtypes dtypes_;
  std::vector<int64_t> sizes_;  // Of the scores, as the operator will have them.
};

}  // namespace

bool replace_by_operator(Editor& editor, Match match, WrittenAttention attention) {
  AttentionWriter writer(editor, std::move(match), std::move(attention));
  if (!writer.can_write()) return false;
  writer.write();
  return true;
}

}  // namespace at::inline sconce::program
