// A program's JSON is refused, or it passes every pass, and then no node uses an undefined value.

#include <ATen/program/graph/Refuse.h>
#include <ATen/program/optimise/Optimise.h>
#include <ATen/program/passes/Passes.h>

namespace {

using namespace at::program;

void check_definitions(const Block& block, size_t slots) {
  std::vector<bool> live(slots);
  const auto use = [&](Slot slot) { TORCH_CHECK(live.at(slot)); };
  for (const Slot slot : block.parameters) {
    if (slot != kNoSlot) live.at(slot) = true;
  }
  for (const Node& node : block.nodes) {
    node.for_each_read(use);
    for (const Block& inner : node.blocks) check_definitions(inner, slots);
    for (const Result& result : node.results) {
      for (const Slot slot : result.slots) live.at(slot) = true;
    }
    for (const Slot slot : node.last_uses) live.at(slot) = false;
  }
  for (const Operand& result : block.results) result.for_each_slot(use);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Model model;
  try {
    model = read_graph({reinterpret_cast<const char*>(data), size}, at::kCPU);
  } catch (const Malformed&) {
    return 0;
  }
  mark_writes(model);
  if (!model.missing.empty()) return 0;
  prepare(model);
  // With no constants, the optimiser calls no operator.
  Draft draft{
      model,
      {.narrow = size % 2 == 0 ? std::optional(at::kHalf) : std::nullopt, .fuses_chains = true}};
  simplify(draft);
  specialise(draft);
  finish(model, Exposed::AsComputed);
  finish(draft.model, Exposed::AsExported);
  for (const Graph* graph : {&model.graph, &draft.model.graph})
    check_definitions(graph->main, graph->values.size());
  return 0;
}
