#include <ATen/program/passes/Aliases.h>
#include <ATen/program/passes/Passes.h>

namespace at::inline sconce::program {
namespace {

class LayoutPass {
 public:
  explicit LayoutPass(Model& model)
      : model_(model), aliases_(model.graph), strided_(model.graph.values.size()) {}

  void run() {
    const OperatorHandle reshape =
        c10::Dispatcher::singleton().findSchemaOrThrow("aten::reshape", "");
    for_each_node(model_.graph.main, [&](Node& node) {
      if (node.kind != Node::Kind::Call || node.operands.empty() ||
          node.operands[0].slot == kNoSlot)
        return;
      const OperatorName& name = node.op.value().operator_name();
      const Slot self = node.operands[0].slot;
      if (name.name.starts_with("aten::as_strided")) strided_[aliases_.group_of(self)] = true;
      // Where nothing writes, a copy is as good as a view.
      const bool views = name == OperatorName{"aten::view", ""} && !aliases_.is_written(self);
      if (views || name.name == "aten::_unsafe_view") node.op = reshape;
    });

    Block& main = model_.graph.main;
    std::vector<Node> first;
    std::map<Slot, Slot> renamed;
    for (Port& input : model_.signature.inputs) {
      const Slot slot = input.slot;
      if (slot != kNoSlot && !input.written) arrange(input.slot, nullptr, first);
      renamed[slot] = input.slot;
    }
    for (Slot& slot : main.parameters) slot = renamed.contains(slot) ? renamed[slot] : slot;
    rewrite(main, std::move(first));
  }

 private:
  // as_strided counts on the very strides that the export saw, so its bases are given those.
  void arrange(Slot& slot, const char* origin, std::vector<Node>& nodes) {
    std::vector<Value>& values = model_.graph.values;
    if (!strided_[aliases_.group_of(slot)] || !values[slot].order) return;
    const auto unarranged = static_cast<Slot>(values.size());
    values.push_back(Value(values[slot]));
    nodes.push_back({.kind = Node::Kind::Arrange,
                     .operands = {{.slot = unarranged}},
                     .results = {{{slot}}},
                     .origin = origin});
    slot = unarranged;
  }

  void rewrite(Block& block, std::vector<Node> nodes) {
    for (Node& node : block.nodes) {
      for (Block& inner : node.blocks) rewrite(inner, {});
      std::vector<Node> after;
      const bool is_fresh =
          node.kind == Node::Kind::Call && !may_return_operand(node.op.value().schema());
      for (Result& result : node.results) {
        for (Slot& slot : result.slots) {
          if (is_fresh || !aliases_.is_written(slot)) arrange(slot, node.origin, after);
        }
      }
      nodes.push_back(std::move(node));
      std::ranges::move(after, std::back_inserter(nodes));
    }
    block.nodes = std::move(nodes);
  }

  Model& model_;
  const Aliases aliases_;
  std::vector<bool> strided_;
};

}  // namespace

void allow_any_layout(Model& model) { LayoutPass(model).run(); }

}  // namespace at::inline sconce::program
