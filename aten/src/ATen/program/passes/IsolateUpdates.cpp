#include <ATen/program/graph/Calls.h>
#include <ATen/program/passes/Aliases.h>
#include <ATen/program/passes/Passes.h>

namespace at::inline sconce::program {

void isolate_updates(Model& model) {
  Graph& graph = model.graph;
  const Aliases aliases(graph);
  const auto updates = graph.main.nodes.end() - model.final_updates;
  std::set<Slot> targets;
  for (auto update = updates; update != graph.main.nodes.end(); ++update)
    targets.insert(aliases.group_of(update->operands[0].slot));

  std::vector<Node> clones;
  const auto isolate = [&](Operand& operand) {
    if (operand.slot == kNoSlot || !graph.values[operand.slot].is_tensor ||
        !targets.contains(aliases.group_of(operand.slot))) {
      return;
    }
    clones.push_back(make_call(builtin("clone"), {{"self", operand}}, graph.values, kCPU));
    operand.slot = graph.add_value_like(operand.slot);
    clones.back().results = {{{operand.slot}}};
  };
  for (auto update = updates; update != graph.main.nodes.end(); ++update)
    isolate(update->operands[1]);
  std::ranges::for_each(graph.main.results, isolate);
  graph.main.nodes.insert(updates, clones.begin(), clones.end());
}

}  // namespace at::inline sconce::program
