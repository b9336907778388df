#include <ATen/program/passes/Passes.h>

#include <ranges>

namespace at::inline sconce::program {
namespace {

// A block sees no value of another, so each is walked alone, from its end.
void mark_block(Block& block, std::vector<bool>& needed_later) {
  for (const Operand& result : block.results)
    result.for_each_slot([&](Slot slot) { needed_later[slot] = true; });
  for (Node& node : std::views::reverse(block.nodes)) {
    const auto use = [&](Slot slot) {
      if (!needed_later[slot]) node.last_uses.push_back(slot);
      needed_later[slot] = true;
    };
    node.last_uses.clear();
    for (const Result& result : node.results) std::ranges::for_each(result.slots, use);
    node.for_each_read(use);
    for (Block& inner : node.blocks) mark_block(inner, needed_later);
  }
}

}  // namespace

void mark_last_uses(Graph& graph) {
  std::vector<bool> needed_later(graph.values.size());
  mark_block(graph.main, needed_later);
}

}  // namespace at::inline sconce::program
