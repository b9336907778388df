#include <ATen/program/graph/Calls.h>
#include <ATen/program/passes/Aliases.h>
#include <ATen/program/passes/Passes.h>
#include <ATen/program/passes/Traits.h>

namespace at::inline sconce::program {
namespace {

// How much of the export's layout the values of a group must have.
enum class Need : uint8_t { Nothing, Strides, StridesAndOffset };

// In some layouts these give a view, and in others a copy or an error.
bool views_in_some_layouts(const std::string& name) {
  static const std::set<std::string_view> kNames{
      "aten::contiguous", "aten::flatten", "aten::ravel", "aten::reshape",
      "aten::reshape_as", "aten::to",      "aten::view",  "aten::view_as"};
  return kNames.contains(name);
}

bool needs_exported_operands(const Node& node) {
  return is_foreign(node) || is_random(node) || reads_layout(node);
}

class LayoutPass {
 public:
  explicit LayoutPass(Model& model)
      : model_(model), aliases_(model.graph), needs_(model.graph.values.size()) {}

  void run(Exposed exposed) {
    Block& main = model_.graph.main;
    if (exposed == Exposed::AsExported) note_exposed();
    // The export drops a contiguous() that does nothing, though a user's kernel may count on it.
    for_each_node(main, [&](const Node& node) {
      if (is_foreign(node)) need_strides(node.operands);
    });
    for_each_node(main, [&](Node& node) { relax_or_note(node); });

    std::vector<Node> first;
    std::vector<Node> last;
    std::map<Slot, Slot> renamed;
    for (Port& input : model_.signature.inputs) {
      const Slot slot = input.slot;
      if (slot != kNoSlot) arrange(input.slot, nullptr, first);
      renamed[slot] = input.slot;
      if (!input.written || input.slot == slot) continue;
      // This does nothing where the input had the layout already.
      last.push_back(make_call(builtin("copy_"),
                               {{"self", {.slot = input.slot}}, {"src", {.slot = slot}}},
                               model_.graph.values, kCPU));
    }
    // A weight may lie behind its siblings in one storage.
    for (Weight& weight : model_.weights) {
      const Slot slot = weight.slot;
      if (weight.written || needs_[aliases_.group_of(slot)] != Need::StridesAndOffset) continue;
      arrange(weight.slot, nullptr, first);
      renamed[slot] = weight.slot;
    }
    for (Slot& slot : main.parameters) slot = renamed.contains(slot) ? renamed[slot] : slot;
    rewrite(main, std::move(first));
    std::ranges::move(last, std::back_inserter(main.nodes));
  }

 private:
  void need_strides(const std::vector<Operand>& operands) {
    for (const Operand& operand : operands)
      operand.for_each_slot([&](Slot slot) { needs_[aliases_.group_of(slot)] = Need::Strides; });
  }

  void note_exposed() {
    const Block& main = model_.graph.main;
    need_strides(main.results);
    for_each_node(main, [&](const Node& node) {
      if (needs_exported_operands(node)) need_strides(node.operands);
    });
    // Their layout is the caller's or the file's.
    for (const Slot slot : main.parameters) needs_[aliases_.group_of(slot)] = Need::Nothing;
  }

  void relax_or_note(Node& node) {
    if (node.kind != Node::Kind::Call || node.operands.empty() || node.operands[0].slot == kNoSlot)
      return;
    const OperatorName name = node.op.value().operator_name();
    const Slot self = node.operands[0].slot;
    Need& need = needs_[aliases_.group_of(self)];
    if (name.name.starts_with("aten::as_strided")) need = Need::StridesAndOffset;
    if (name.name == "aten::_unsafe_view") node.op = builtin("reshape");
    if (!views_in_some_layouts(name.name) || !may_return_operand(node, model_.graph.values)) return;
    // Where nothing writes, a copy is as good as a view.
    if (aliases_.is_written(self) || name == OperatorName{"aten::view", "dtype"}) {
      need = std::max(need, Need::Strides);
    } else if (name.name == "aten::view") {
      node.op = builtin("reshape");
    } else if (name.name == "aten::view_as") {
      node.op = builtin("reshape_as");
    }
  }

  void arrange(Slot& slot, const char* origin, std::vector<Node>& nodes) {
    const Need need = needs_[aliases_.group_of(slot)];
    if (need == Need::Nothing || !model_.graph.values[slot].order) return;
    const Slot unarranged = model_.graph.add_value_like(slot);
    nodes.push_back({.kind = Node::Kind::Arrange,
                     .operands = {{.slot = unarranged}, {need == Need::StridesAndOffset}},
                     .results = {{{slot}}},
                     .origin = origin});
    slot = unarranged;
  }

  // Or a returned feature map would take all later convolutions out of their layout.
  void read_as_computed(std::vector<Operand>& operands) const {
    for (Operand& operand : operands) {
      if (const auto found = as_computed_.find(operand.slot); found != as_computed_.end())
        operand.slot = found->second;
      read_as_computed(operand.items);
    }
  }

  void rewrite(Block& block, std::vector<Node> nodes) {
    for (Node& node : block.nodes) {
      for (Block& inner : node.blocks) rewrite(inner, {});
      std::vector<Node> after;
      const bool is_fresh =
          node.kind == Node::Kind::Chain ||
          (node.kind == Node::Kind::Call && !may_return_operand(node, model_.graph.values));
      if (is_fresh && !needs_exported_operands(node)) read_as_computed(node.operands);
      for (Result& result : node.results) {
        for (Slot& slot : result.slots) {
          const Slot exported = slot;
          const bool is_written = aliases_.is_written(slot);
          if (is_fresh || !is_written) arrange(slot, node.origin, after);
          if (slot != exported && !is_written) as_computed_[exported] = slot;
        }
      }
      nodes.push_back(std::move(node));
      std::ranges::move(after, std::back_inserter(nodes));
    }
    block.nodes = std::move(nodes);
  }

  Model& model_;
  const Aliases aliases_;
  std::vector<Need> needs_;
  std::map<Slot, Slot> as_computed_;  // For each arranged value that nothing writes to.
};

}  // namespace

void allow_any_layout(Model& model, Exposed exposed) { LayoutPass(model).run(exposed); }

}  // namespace at::inline sconce::program
