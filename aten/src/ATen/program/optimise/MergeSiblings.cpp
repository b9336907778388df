#include <ATen/Functions.h>
#include <ATen/program/optimise/Match.h>
#include <ATen/program/optimise/Optimise.h>

namespace at::inline sconce::program {
namespace {

// Their results live as one, so the keys and values of every layer of a decoder must not all merge.
constexpr size_t kMostSiblings = 4;

using Siblings = std::vector<const Node*>;

// Calls `visit` with the products of each input, after the last node.
void for_each_family(Draft& draft, const std::function<void(Editor&, const Siblings&)>& visit) {
  std::set<Slot> weights;
  for (const Weight& weight : draft.model.weights) {
    if (!weight.written) weights.insert(weight.slot);
  }
  std::map<Slot, std::vector<Siblings>> by_input;
  const auto collect = [&](Editor& editor, const Node& call) {
    if (!is_call(call, {"linear"})) return;
    const Slot input = call.operands[0].slot;
    const Slot weight = call.operands[1].slot;
    if (!weights.contains(weight) || editor.rank(weight) != 2 || editor.rank(input) < 1 ||
        editor.rank(call.result()) < 1 || !editor.is_private(call.result())) {
      return;
    }
    std::vector<Siblings>& families = by_input[input];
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

bool lie_back_to_back(const Draft& draft, const Siblings& family) {
  const Tensor* previous = nullptr;
  for (const Node* call : family) {
    const auto found = draft.constants.find(call->operands[1].slot);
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
    if (call->operands[2].is_none()) continue;
    const auto bias = draft.constants.find(call->operands[2].slot);
    if (bias == draft.constants.end() || bias->second.sizes() != weight.sizes().slice(0, 1) ||
        bias->second.dtype() != weight.dtype())
      return false;
  }
  return true;
}

void merge_family(Editor& editor, const Siblings& family) {
  const bool has_bias = std::ranges::any_of(
      family, [](const Node* call) { return call->operands[2].slot != kNoSlot; });
  std::vector<Tensor> weights;
  std::vector<Tensor> biases;
  int64_t rows = 0;
  for (const Node* call : family) {
    const Tensor& weight = weights.emplace_back(editor.assume(call->operands[1].slot));
    const Slot bias = call->operands[2].slot;
    if (has_bias)
      biases.push_back(bias != kNoSlot ? editor.assume(bias) : weight.new_zeros({weight.size(0)}));
    rows += weight.size(0);
  }
  const int64_t depth = weights[0].size(1);
  Node product =
      call_of("linear", {family[0]->operands[0],
                         editor.add_constant(weights[0].as_strided({rows, depth}, {depth, 1})),
                         has_bias ? editor.add_constant(at::cat(biases)) : Operand()});
  for (size_t i = 1; i < family.size(); ++i) {
    if (family[i]->origin != nullptr) product.other_origins.push_back(family[i]->origin);
  }
  Value whole = editor.values()[family[0]->result()];
  whole.sizes->back() = rows;
  const Operand merged = editor.insert(*family[0], std::move(product), whole);
  int64_t start = 0;
  for (size_t i = 0; i < family.size(); start += weights[i++].size(0))
    editor.replace(*family[i], call_of("narrow", {merged, {-1}, {start}, {weights[i].size(0)}}));
}

}  // namespace

std::vector<std::vector<Slot>> sibling_weights(Draft& draft) {
  std::vector<std::vector<Slot>> all;
  for_each_family(draft, [&](Editor& /*editor*/, const Siblings& family) {
    std::vector<Slot>& weights = all.emplace_back();
    for (const Node* call : family) weights.push_back(call->operands[1].slot);
  });
  return all;
}

void merge_siblings(Draft& draft) {
  for_each_family(draft, [&](Editor& editor, const Siblings& family) {
    if (lie_back_to_back(draft, family)) merge_family(editor, family);
  });
}

}  // namespace at::inline sconce::program
