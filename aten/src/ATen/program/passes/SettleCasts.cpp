#include <ATen/program/graph/Calls.h>
#include <ATen/program/passes/Aliases.h>
#include <ATen/program/passes/Passes.h>

namespace at::inline sconce::program {
namespace {

void change_call(Node& node, const char* name, NamedOperands operands, const Graph& graph) {
  Node call = make_call(builtin(name), std::move(operands), graph.values, kCPU);
  node.op = call.op;
  node.operands = std::move(call.operands);
  node.autocast = ScalarType::Undefined;
}

}  // namespace

void settle_casts(Graph& graph) {
  const Aliases aliases(graph);
  std::set<Slot> outputs;
  for (const Operand& result : graph.main.results)
    result.for_each_slot([&](Slot slot) { outputs.insert(aliases.group_of(slot)); });
  for_each_node(graph.main, [&](Node& node) {
    const RecordedCast cast = recorded_cast(node, graph.values);
    if (cast == RecordedCast::Unknown) return;
    const Operand self = node.operands[0];
    const bool caller_may_write =
        cast == RecordedCast::Copied && outputs.contains(aliases.group_of(node.result()));
    if (!aliases.is_written(self.slot) && !aliases.is_written(node.result()) && !caller_may_write)
      return;
    if (cast == RecordedCast::Kept) {
      change_call(node, "alias", {{"self", self}}, graph);
    } else if (Operand* const copy = node.operand_named("copy")) {
      *copy = {true};
    } else {
      change_call(node, "to.other", {{"self", self}, {"other", node.operands[1]}, {"copy", {true}}},
                  graph);
    }
  });
}

}  // namespace at::inline sconce::program
