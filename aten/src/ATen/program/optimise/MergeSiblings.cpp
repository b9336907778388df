#include <ATen/Functions.h>
#include <ATen/program/optimise/Match.h>
#include <ATen/program/optimise/Optimise.h>

namespace at::inline sconce::program {
namespace {

// Their results live as one, so the keys and values of every layer of a decoder must not all merge.
constexpr size_t kMostSiblings = 4;

using Siblings = std::vector<const Node*>;

// A product's operands are its input, these with a row for each result, and its bias.
size_t stacked_operands(const Node& product) { return is_one_of(product, {"linear"}) ? 1 : 2; }

const Operand& bias_of(const Node& product) { return *product.operand_named("bias"); }

bool is_bare_product(const Node& call) {
  if (!is_call(call, {"quantized_linear"})) return is_call(call, {"linear"});
  return has_no_activation(call) && call.operand_named("residual")->is_none();
}

// Calls `visit` with the products of each input, after the last node.
void for_each_family(Draft& draft, const std::function<void(Editor&, const Siblings&)>& visit) {
  std::set<Slot> weights;
  for (const Weight& weight : draft.model.weights) {
    if (!weight.written) weights.insert(weight.slot);
  }
  std::map<std::tuple<Slot, size_t, ScalarType>, std::vector<Siblings>> by_input;
  const auto collect = [&](Editor& editor, const Node& call) {
    if (!is_bare_product(call)) return;
    const Slot input = call.operands[0].slot;
    const auto is_matrix = [&](const Operand& operand) {
      return weights.contains(operand.slot) && editor.rank(operand.slot) == 2;
    };
    if (!std::ranges::all_of(ArrayRef<Operand>(call.operands).slice(1, stacked_operands(call)),
                             is_matrix) ||
        editor.rank(input) < 1 || editor.rank(call.result()) < 1 ||
        !editor.is_private(call.result())) {
      return;
    }
    std::vector<Siblings>& families =
        by_input[{input, stacked_operands(call), editor.dtype(call.operands[1].slot)}];
    if (families.empty() || families.back().size() == kMostSiblings ||
        editor.is_written(input, *families.back()[0], call))
      families.emplace_back();
    families.back().push_back(&call);
  };
  Editor::run(draft, collect, Editor::Order::Forwards, [&](Editor& editor) {
    for (const auto& [input, families] : by_input) {
      for (const Siblings& family : families) {
        if (family.size() > 1) visit(editor, family);
      }
    }
  });
}

bool lie_back_to_back(const Draft& draft, const Siblings& family, size_t operand) {
  const Tensor* previous = nullptr;
  for (const Node* call : family) {
    const auto found = draft.constants.find(call->operands[operand].slot);
    if (found == draft.constants.end()) return false;
    const Tensor& weight = found->second;
    if (weight.dim() != 2 || !weight.is_contiguous()) return false;
    if (previous != nullptr &&
        (!weight.is_alias_of(*previous) || weight.dtype() != previous->dtype() ||
         weight.size(1) != previous->size(1) ||
         weight.storage_offset() != previous->storage_offset() + previous->numel())) {
      return false;
    }
    previous = &weight;
  }
  return true;
}

bool can_merge_family(const Draft& draft, const Siblings& family) {
  const size_t last = stacked_operands(*family[0]);
  if (!lie_back_to_back(draft, family, 1) || !lie_back_to_back(draft, family, last)) return false;
  return std::ranges::all_of(family, [&](const Node* call) {
    const Tensor& floats = draft.constants.at(call->operands[last].slot);
    const auto bias = draft.constants.find(bias_of(*call).slot);
    return floats.size(0) == draft.constants.at(call->operands[1].slot).size(0) &&
           (bias_of(*call).is_none() ||
            (bias != draft.constants.end() && bias->second.sizes() == floats.sizes().slice(0, 1) &&
             bias->second.dtype() == floats.dtype()));
  });
}

void merge_family(Editor& editor, const Siblings& family) {
  const bool has_bias =
      std::ranges::any_of(family, [](const Node* call) { return bias_of(*call).slot != kNoSlot; });
  const size_t last = stacked_operands(*family[0]);
  std::vector<int64_t> counts;
  std::vector<Tensor> biases;
  int64_t rows = 0;
  for (const Node* call : family) {
    editor.assume(call->operands[1].slot);
    const Tensor floats = editor.assume(call->operands[last].slot);
    const Slot bias = bias_of(*call).slot;
    if (has_bias)
      biases.push_back(bias != kNoSlot ? editor.assume(bias) : floats.new_zeros({floats.size(0)}));
    rows += counts.emplace_back(floats.size(0));
  }
  Node product{.op = family[0]->op, .operands = family[0]->operands};
  for (size_t i = 1; i <= last; ++i) {
    const Tensor first = editor.assume(product.operands[i].slot);
    product.operands[i] =
        editor.add_constant(first.as_strided({rows, first.size(1)}, {first.size(1), 1}));
  }
  if (has_bias) *product.operand_named("bias") = editor.add_constant(at::cat(biases));
  for (size_t i = 1; i < family.size(); ++i) {
    if (family[i]->origin != nullptr) product.other_origins.push_back(family[i]->origin);
  }
  Value whole = editor.values()[family[0]->result()];
  whole.sizes->back() = rows;
  const Operand merged = editor.insert(*family[0], std::move(product), whole);
  int64_t start = 0;
  for (size_t i = 0; i < family.size(); start += counts[i++])
    editor.replace(*family[i], call_of("narrow", {merged, {-1}, {start}, {counts[i]}}));
}

}  // namespace

std::vector<std::vector<Slot>> sibling_weights(Draft& draft) {
  std::vector<std::vector<Slot>> all;
  for_each_family(draft, [&](Editor& /*editor*/, const Siblings& family) {
    for (size_t i = 1; i <= stacked_operands(*family[0]); ++i) {
      std::vector<Slot>& weights = all.emplace_back();
      for (const Node* call : family) weights.push_back(call->operands[i].slot);
    }
  });
  return all;
}

void merge_siblings(Draft& draft) {
  for_each_family(draft, [&](Editor& editor, const Siblings& family) {
    if (can_merge_family(draft, family)) merge_family(editor, family);
  });
}

}  // namespace at::inline sconce::program
