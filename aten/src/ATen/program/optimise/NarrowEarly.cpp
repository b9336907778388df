// A float32 decoder that runs in 16 bits has wide norms and rotations, whose results the next
// product or cache rounds. The fused kernels take 16 bits, so here that rounding comes earlier.

#include <ATen/program/optimise/Narrowness.h>
#include <ATen/program/optimise/Optimise.h>
#include <ATen/program/optimise/Rotation.h>
#include <ATen/program/passes/Aliases.h>

namespace at::inline sconce::program {
namespace {

// No spelling has more in a row, and a bound keeps the pass linear.
constexpr int kMostSteps = 8;

bool is_view(const Node& call) {
  return is_call(call, {"permute", "select", "slice", "transpose", "unsqueeze", "view"}) &&
         !reads_layout(call);
}

// The export saw it change nothing, but in 16 bits it may widen.
bool is_idle_cast(const Editor& editor, const Node* call) {
  return call != nullptr && is_call(*call, {"to", "type_as"}) &&
         recorded_cast(*call, editor.values()) == RecordedCast::Kept &&
         !editor.is_written(call->result());
}

// A `type_as` may round, so only a `to` is sure to keep the values.
Slot before_widening(const Editor& editor, Slot slot) {
  for (int step = 0; step < kMostSteps; ++step) {
    const Node* const call = editor.producer(slot);
    if (!is_idle_cast(editor, call) || !is_one_of(*call, {"to"})) break;
    slot = call->operands[0].slot;
  }
  return slot;
}

bool is_sine_or_cosine(const Editor& editor, Slot slot) {
  for (int step = 0; step < kMostSteps; ++step) {
    const Node* const call = editor.producer(slot);
    if (call == nullptr || editor.is_written(slot)) break;
    if (is_one_of(*call, {"cos", "sin"})) return true;
    if (!is_view(*call) && !is_idle_cast(editor, call) &&
        !(is_one_of(*call, {"mul"}) && call->operands[1].is_number(1)))
      break;
    slot = call->operands[0].slot;
  }
  return false;
}

// A recognised RMS norm, and the product with its weight.
struct WeightedNorm {
  Match match;
  const Node* norm;
  Slot weight;

  static std::optional<WeightedNorm> ending_in(Editor& editor, const Node& root) {
    if (!is_call(root, {"mul"})) return std::nullopt;
    for (const auto& [normalised, weight] : either_order(root)) {
      Match match(editor, root);
      const Node* call = editor.producer(normalised->slot);
      if (is_idle_cast(editor, call)) {
        match.take(*call);
        call = editor.producer(call->operands[0].slot);
      }
      if (call == nullptr || !is_one_of(*call, {"rms_norm"}) || call->autocast != kFloat ||
          !call->operand_named("weight")->is_none() || editor.rank(weight->slot) != 1 ||
          editor.dtype(weight->slot) != kFloat || editor.dtype(call->operands[0].slot) != kFloat ||
          !call->operands[1].constant.isIntList() ||
          call->operands[1].constant.toIntVector() != *editor.sizes(weight->slot))
        continue;
      match.take(*call);
      if (match.is_closed()) return WeightedNorm{match, call, weight->slot};
    }
    return std::nullopt;
  }

  Slot input() const { return norm->operands[0].slot; }
};

class Narrower {
 public:
  Narrower(const Draft& draft, ScalarType narrow)
      : narrow_(narrow),
        is_narrow_(find_narrow_values(draft)),
        is_rounded_(is_narrow_.size()),
        is_normalised_(is_narrow_.size()),
        rounding_uses_(is_narrow_.size()) {
    for (const Node& node : draft.model.graph.main.nodes) {
      if (is_one_of(node, {"rms_norm"})) is_normalised_[node.operands[0].slot] = true;
    }
  }

  // Backwards: finds the values of which no reader needs more than 16 bits.
  void survey(Editor& editor, const Node& call) {
    const auto rounds = [&](const Operand& operand) {
      operand.for_each_slot([&](Slot slot) { ++rounding_uses_[slot]; });
    };
    if (const Operand* const operand = cast_down_by(call)) return rounds(*operand);
    const Slot result = call.result();
    if (editor.dtype(result) != kFloat || !editor.is_private(result) ||
        rounding_uses_[result] != editor.uses(result))
      return;
    is_rounded_[result] = true;
    if (is_view(call) || is_idle_cast(editor, &call) || is_residual_sum(editor, call)) {
      std::ranges::for_each(call.operands, rounds);
    } else if (const auto norm = WeightedNorm::ending_in(editor, call)) {
      if (has_full_range() || is_narrow(before_widening(editor, norm->input())))
        rounds(use(norm->input()));
    } else if (const auto rotation = narrowable_rotation(editor, call)) {
      for (const Node* part : rotation->match.parts()) {
        part->for_each_read([&](Slot slot) {
          if (slot != rotation->cos && slot != rotation->sin &&
              !rotation->match.is_made_by_a_part(slot))
            rounds(use(slot));
        });
      }
    }
  }

  // Forwards.
  void rewrite(Editor& editor, const Node& call) {
    const Slot result = call.result();
    if (!is_rounded_[result] || is_narrow_[result]) return;
    if (is_view(call)) {
      is_narrow_[result] = is_narrow(call.operands[0].slot);
    } else if (is_idle_cast(editor, &call)) {
      const Slot source = call.operands[0].slot;
      if (!is_narrow(source)) return;
      if (is_normalised_[result]) is_normalised_[source] = true;
      editor.bypass(call, source);
    } else if (const auto norm = WeightedNorm::ending_in(editor, call)) {
      narrow_norm(editor, call, *norm);
      is_narrow_[result] = true;
    } else if (is_residual_sum(editor, call)) {
      for (const size_t i : {0, 1})
        editor.set_operand(call, i, cast_down(editor, call, call.operands[i].slot));
      is_narrow_[result] = true;
    } else if (const auto rotation = narrowable_rotation(editor, call);
               rotation && is_narrow(rotation->x)) {
      narrow_tables(editor, *rotation);
      is_narrow_[result] = true;
    }
  }

 private:
  bool has_full_range() const { return narrow_ == kBFloat16; }
  bool is_narrow(Slot slot) const { return slot < is_narrow_.size() && is_narrow_[slot]; }

  // The operand that is rounded at run time, or whose dtype is of no account.
  const Operand* cast_down_by(const Node& call) const {
    const auto is_narrow_at = [&](size_t i) { return is_narrow(call.operands[i].slot); };
    if (is_call(call, {"index_copy", "index_put"}) && is_narrow_at(0))
      return &call.operands[is_one_of(call, {"index_copy"}) ? 3 : 2];
    const bool is_first =
        is_call(call, {"sym_size"}) ||
        (is_call(call, {"linear", "scaled_dot_product_attention"}) && is_narrow_at(1)) ||
        (is_call(call, {"quantized_linear"}) && is_narrow_at(2));
    return is_first ? call.operands.data() : nullptr;
  }

  // The export reads a residual through its norm's cast, so these sums are wide. They may well pass
  // a Half's range.
  bool is_residual_sum(const Editor& editor, const Node& call) const {
    if (!has_full_range() || !is_call(call, {"add"})) return false;
    const auto is_whole = [&](const Operand* term) {
      return editor.dtype(term->slot) == kFloat && editor.same_sizes(term->slot, call.result());
    };
    return std::ranges::any_of(either_order(call), [&](const auto& terms) {
      return is_whole(terms.first) && is_whole(terms.second) && is_normalised_[terms.first->slot];
    });
  }

  std::optional<Rotation> narrowable_rotation(Editor& editor, const Node& root) const {
    std::optional<Rotation> rotation = Rotation::of_any_floats(editor, root);
    const auto fits = [&](Slot table) {
      return editor.dtype(table) == kFloat &&
             (has_full_range() || is_sine_or_cosine(editor, table));
    };
    return rotation && fits(rotation->cos) && fits(rotation->sin) ? rotation : std::nullopt;
  }

  // Gemma adds 1 to its weights.
  bool is_in_range(const Editor& editor, Slot weight) const {
    const Node* const sum = editor.producer(weight);
    if (sum != nullptr && is_call(*sum, {"add"}) && has_number(*sum, "alpha", 1) &&
        sum->operands[1].is_number(1) && !editor.is_written(weight))
      weight = sum->operands[0].slot;
    return has_full_range() || is_narrow(before_widening(editor, weight));
  }

  Operand cast_down(Editor& editor, const Node& where, Slot slot) const {
    if (is_narrow(slot)) return use(slot);
    return editor.insert(where, call_of("to.dtype", {use(slot), {narrow_}}), editor.values()[slot]);
  }

  void narrow_norm(Editor& editor, const Node& root, const WeightedNorm& weighted) const {
    const Slot source = before_widening(editor, weighted.input());
    const bool takes_narrow =
        is_narrow(source) || (has_full_range() && is_rounded_[weighted.input()]);
    if (!takes_narrow || !is_in_range(editor, weighted.weight)) {
      const Operand wide = editor.insert(root, root, editor.values()[root.result()]);
      return editor.replace(root, call_of("to.dtype", {wide, {narrow_}}));
    }
    Node norm = *weighted.norm;
    norm.autocast = ScalarType::Undefined;
    norm.operands[0] = cast_down(editor, root, is_narrow(source) ? source : weighted.input());
    *norm.operand_named("weight") = cast_down(editor, root, weighted.weight);
    weighted.match.replace(std::move(norm));
  }

  // Before its view, the cast joins the chain that makes the table.
  Operand narrow_table(Editor& editor, const Node& where, Slot table) const {
    const Node* const view = editor.producer(table);
    if (view == nullptr || !is_call(*view, {"unsqueeze"}) || editor.is_written(table))
      return cast_down(editor, where, table);
    Node narrow = *view;
    narrow.operands[0] = cast_down(editor, where, view->operands[0].slot);
    return editor.insert(where, std::move(narrow), editor.values()[table]);
  }

  void narrow_tables(Editor& editor, const Rotation& rotation) const {
    for (const Node* part : rotation.match.parts()) {
      for (size_t i = 0; i < part->operands.size(); ++i) {
        const Slot slot = part->operands[i].slot;
        if (slot == rotation.cos || slot == rotation.sin)
          editor.set_operand(*part, i, narrow_table(editor, *part, slot));
      }
    }
  }

  ScalarType narrow_;
  std::vector<bool> is_narrow_, is_rounded_, is_normalised_;
  std::vector<int> rounding_uses_;
};

}  // namespace

void narrow_early(Draft& draft) {
  if (!draft.target.narrow) return;
  Narrower narrower(draft, *draft.target.narrow);
  Editor::run(draft, std::bind_front(&Narrower::survey, &narrower), Editor::Order::Backwards);
  Editor::run(draft, std::bind_front(&Narrower::rewrite, &narrower));
}

}  // namespace at::inline sconce::program
