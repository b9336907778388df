#include <ATen/program/passes/Subgraph.h>

#include <ATen/program/passes/Passes.h>

namespace at::inline sconce::program {

Subgraph subgraph_of(ArrayRef<const Node*> calls, const std::vector<Value>& values,
                     ArrayRef<Slot> results) {
  Subgraph made;
  Block& block = made.graph.main;
  std::map<Slot, Slot> inner;
  const auto define = [&](Slot outer) {
    made.graph.values.push_back(values[outer]);
    return inner[outer] = static_cast<Slot>(made.graph.values.size() - 1);
  };
  const auto renumber = [&](Operand& operand) {
    if (operand.slot == kNoSlot) return;
    if (!inner.contains(operand.slot)) {
      made.reads.push_back(operand.slot);
      block.parameters.push_back(define(operand.slot));
    }
    operand.slot = inner[operand.slot];
  };
  for (const Node* call : calls) {
    Node& copy = block.nodes.emplace_back(*call);
    for (Operand& operand : copy.operands) {
      renumber(operand);
      std::ranges::for_each(operand.items, renumber);
    }
    for (Result& result : copy.results) {
      for (Slot& slot : result.slots) slot = define(slot);
    }
  }
  for (const Slot slot : results) block.results.push_back({.slot = inner.at(slot)});
  if (results.empty()) {
    for (const Result& result : block.nodes.back().results) {
      for (const Slot slot : result.slots) block.results.push_back({.slot = slot});
    }
  }
  mark_last_uses(made.graph);
  return made;
}

}  // namespace at::inline sconce::program
