#include <ATen/program/passes/SizeWork.h>

#include <ATen/program/passes/Aliases.h>
#include <ATen/program/passes/Traits.h>

namespace at::inline sconce::program {
namespace {

class SizeWorkFinder {
 public:
  explicit SizeWorkFinder(const Model& model)
      : values_(model.graph.values),
        aliases_(model.graph),
        sources_(values_.size()),
        is_returned_(values_.size()) {
    for (const Slot slot : model.graph.main.parameters) sources_[slot] = Source::Weights;
    for (const Weight& weight : model.weights)
      sources_[weight.slot] = weight.written ? Source::Data : Source::Weights;
    for (const Port& input : model.signature.inputs) {
      if (input.slot == kNoSlot) continue;
      sources_[input.slot] = values_[input.slot].is_tensor ? Source::Input : Source::Sizes;
    }
    for (const Operand& result : model.graph.main.results)
      result.for_each_slot([&](Slot slot) { is_returned_[aliases_.group_of(slot)] = true; });
  }

  // Call it for each node in order.
  bool takes(const Node& node) {
    if (node.results.empty() || !(measures_an_input(node) || computes_from_sizes(node)))
      return false;
    for (const Result& result : node.results) {
      for (const Slot slot : result.slots) {
        const bool is_shared = aliases_.is_written(slot) || is_returned_[aliases_.group_of(slot)];
        if (values_[slot].is_tensor && is_shared) return false;
      }
    }
    for (const Result& result : node.results) {
      for (const Slot slot : result.slots) sources_[slot] = Source::Sizes;
    }
    return true;
  }

 private:
  enum class Source : uint8_t { Data, Input, Weights, Sizes };

  bool measures_an_input(const Node& node) const {
    if (!is_one_of(node, {"sym_numel", "sym_size"})) return false;
    const Slot self = node.operands[0].slot;
    return self != kNoSlot && !aliases_.is_written(self) &&
           (sources_[self] == Source::Input || sources_[self] == Source::Sizes);
  }

  // Work on weights alone is left: if it was too large to fold, it is too large to keep.
  bool computes_from_sizes(const Node& node) const {
    std::set<Source> read;
    node.for_each_read([&](Slot slot) { read.insert(sources_[slot]); });
    const bool needs_weights_alone = read.erase(Source::Weights) != 0 && read.empty();
    read.erase(Source::Sizes);
    return read.empty() && !needs_weights_alone && is_harmless(node);
  }

  // A failure that was kept would reach later calls, and not at its place in them.
  bool is_harmless(const Node& node) const {
    if (node.kind != Node::Kind::Call) return node.blocks.empty();
    return is_pure(node, values_) &&
           (is_safe_elementwise(node, values_) || may_return_operand(node, values_) ||
            is_one_of(node, {"_to_copy",  "all",           "any",      "arange",
                             "bmm",       "cat",           "clone",    "constant_pad_nd",
                             "cumsum",    "diff",          "eye",      "flip",
                             "full",      "full_like",     "linspace", "matmul",
                             "mm",        "new_full",      "new_ones", "new_zeros",
                             "ones",      "ones_like",     "outer",    "repeat",
                             "roll",      "scalar_tensor", "stack",    "sum",
                             "tril",      "triu",          "where",    "zeros",
                             "zeros_like"}));
  }

  const std::vector<Value>& values_;
  const Aliases aliases_;
  std::vector<Source> sources_;
  std::vector<bool> is_returned_;  // by group
};

}  // namespace

std::optional<SizeWork> find_size_work(Model& model) {
  const std::vector<Value>& values = model.graph.values;
  SizeWorkFinder finder(model);
  std::vector<Node*> work;
  std::set<Slot> unused;
  std::vector<Slot> gives;
  const auto use = [&](Slot slot) {
    if (unused.erase(slot) != 0) gives.push_back(slot);
  };
  for (Node& node : model.graph.main.nodes) {
    if (!finder.takes(node)) {
      node.for_each_read(use);
      continue;
    }
    work.push_back(&node);
    for (const Result& result : node.results)
      unused.insert(result.slots.begin(), result.slots.end());
  }
  for (const Operand& result : model.graph.main.results) result.for_each_slot(use);
  if (std::ranges::none_of(gives, [&](Slot slot) { return values[slot].is_tensor; }))
    return std::nullopt;

  Subgraph subgraph =
      subgraph_of(std::vector<const Node*>(work.begin(), work.end()), values, gives);
  for (Node* const node : work) node->is_size_work = true;
  return SizeWork{std::move(subgraph), std::move(gives)};
}

}  // namespace at::inline sconce::program
