#include <ATen/program/passes/Replayable.h>

#include <ATen/program/passes/Aliases.h>
#include <ATen/program/passes/Traits.h>

namespace at::inline sconce::program {
namespace {

// The export names a size that depends on data u0, u1 and so on.
bool has_sizes_from_data(const Model& model) {
  return std::ranges::any_of(model.size_formulas, [](const auto& formula) {
    return formula.first.find("Symbol('u") != std::string::npos;
  });
}

bool reads_on_host(const Node& node, const std::vector<Value>& values) {
  if (node.kind == Node::Kind::Loop) return true;
  if (node.kind == Node::Kind::Branch) {
    const Slot test = node.operands[0].slot;
    return test != kNoSlot && values[test].is_tensor;
  }
  return is_one_of(node, {"_local_scalar_dense", "allclose", "equal", "is_nonzero", "item",
                          "sym_storage_offset"});
}

// These change the caller's or the state's Tensor itself, which no replay would.
bool may_reshape_operand(const Node& node) {
  return is_one_of(node, {"", "as_strided", "resize", "resize_as", "set", "squeeze", "swapaxes",
                          "swapdims", "t", "transpose", "unsqueeze"});
}

}  // namespace

std::optional<Replayable> as_replayable(const Model& model) {
  const Graph& graph = model.graph;
  const Aliases aliases(graph);
  std::set<Slot> given;
  for (const Slot slot : graph.main.parameters) {
    if (slot != kNoSlot) given.insert(aliases.group_of(slot));
  }
  const auto is_given = [&](Slot slot) { return given.contains(aliases.group_of(slot)); };
  bool needs_host = has_sizes_from_data(model);
  for_each_node(graph.main, [&](const Node& node) {
    needs_host |= is_foreign(node) || reads_on_host(node, graph.values) ||
                  (std::ranges::any_of(written_by(node), is_given) && may_reshape_operand(node));
  });
  if (needs_host) return std::nullopt;

  const size_t count = graph.main.nodes.size();
  std::map<Slot, size_t> first_in_group;
  for (size_t i = 0; i < count; ++i) {
    for (const Result& result : graph.main.nodes[i].results) {
      for (const Slot slot : result.slots) first_in_group.emplace(aliases.group_of(slot), i);
    }
  }
  Replayable replayable;
  for (const Operand& result : graph.main.results) {
    const bool is_tensor = result.slot != kNoSlot && graph.values[result.slot].is_tensor;
    const auto found =
        is_tensor ? first_in_group.find(aliases.group_of(result.slot)) : first_in_group.end();
    replayable.makers.push_back(found != first_in_group.end() ? found->second : count);
  }
  return replayable;
}

}  // namespace at::inline sconce::program
