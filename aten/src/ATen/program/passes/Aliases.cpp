#include <ATen/program/passes/Aliases.h>

#include <numeric>
#include <set>

namespace at::inline sconce::program {
namespace {

// These may give back an operand, or a view of it, though their schemas do not say so.
bool aliases_silently(const Node& call) {
  static const std::set<std::string_view> kNames{"aten::_unsafe_view",
                                                 "aten::alpha_dropout",
                                                 "aten::atleast_1d",
                                                 "aten::atleast_2d",
                                                 "aten::atleast_3d",
                                                 "aten::broadcast_tensors",
                                                 "aten::dropout",
                                                 "aten::feature_alpha_dropout",
                                                 "aten::feature_dropout",
                                                 "aten::meshgrid",
                                                 "aten::set_",
                                                 "aten::type_as",
                                                 "aten::unsafe_chunk",
                                                 "aten::unsafe_split",
                                                 "aten::unsafe_split_with_sizes"};
  const std::string& name = call.op.value().schema().name();
  if (name == "aten::cartesian_prod") return call.operands[0].items.size() == 1;
  return name == "aten::einsum" ? call.operands[1].items.size() == 1 : kNames.contains(name);
}

// Nor do the norms' say that they update their running statistics.
bool updates_statistics(const Node& node) {
  for (const char* name : {"training", "use_input_stats"}) {
    if (const Operand* const flag = node.operand_named(name))
      return !flag->constant.isBool() || flag->constant.toBool();
  }
  return false;
}

}  // namespace

RecordedCast recorded_cast(const Node& node, const std::vector<Value>& values) {
  if (node.kind != Node::Kind::Call) return RecordedCast::Unknown;
  const std::string& name = node.op.value().schema().name();
  if ((name != "aten::to" && name != "aten::type_as") || node.operands[0].slot == kNoSlot ||
      node.results[0].slots.empty()) {
    return RecordedCast::Unknown;
  }
  const Value& from = values[node.operands[0].slot];
  const Value& to = values[node.results[0].slots[0]];
  const Operand* const copy = node.operand_named("copy");
  const Operand* const format = node.operand_named("memory_format");
  if (from.dtype != to.dtype || from.on_cpu != to.on_cpu ||
      (copy != nullptr && copy->constant.isBool() && copy->constant.toBool())) {
    return RecordedCast::Copied;
  }
  return format == nullptr || format->constant.isNone() ? RecordedCast::Kept
                                                        : RecordedCast::Unknown;
}

bool may_return_operand(const Node& call, const std::vector<Value>& values) {
  return recorded_cast(call, values) != RecordedCast::Copied &&
         (aliases_silently(call) ||
          std::ranges::any_of(call.op.value().schema().returns(), &Argument::alias_info));
}

SmallVector<Slot, 2> written_by(const Node& node) {
  SmallVector<Slot, 2> slots;
  if (node.kind != Node::Kind::Call) return slots;
  const FunctionSchema& schema = node.op.value().schema();
  const bool updates = updates_statistics(node);
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const Argument& argument = schema.arguments()[i];
    const bool writes = argument.is_write() && schema.name() != "aten::detach_";
    if (writes || (updates && argument.name().starts_with("running_")))
      node.operands[i].for_each_slot([&](Slot slot) { slots.push_back(slot); });
  }
  return slots;
}

Aliases::Aliases(const Graph& graph) : groups_(graph.values.size()), written_(groups_.size()) {
  std::iota(groups_.begin(), groups_.end(), 0);
  for_each_node(graph.main, [&](const Node& node) {
    if (node.kind == Node::Kind::Call) add_call(node, graph.values);
    if (node.kind == Node::Kind::Arrange) join(node.operands[0], node.results[0].slots[0]);
    if (!node.blocks.empty()) add_control_flow(node);
  });
  for (Slot slot = 0; slot < groups_.size(); ++slot) {
    groups_[slot] = find(slot);
    if (written_[slot]) written_[groups_[slot]] = true;
  }
}

Slot Aliases::find(Slot slot) {
  while (groups_[slot] != slot) slot = groups_[slot] = groups_[groups_[slot]];
  return slot;
}

void Aliases::join(const Operand& operand, Slot slot) {
  if (slot == kNoSlot) return;
  operand.for_each_slot([&](Slot other) { groups_[find(slot)] = find(other); });
}

void Aliases::add_call(const Node& node, const std::vector<Value>& values) {
  const FunctionSchema& schema = node.op.value().schema();
  const bool silently = aliases_silently(node);
  const bool returns_operand = may_return_operand(node, values);
  for (const Slot slot : written_by(node)) written_[slot] = true;
  Slot shared = kNoSlot;
  for (size_t i = 0; returns_operand && i < node.results.size(); ++i) {
    for (const Slot slot : node.results[i].slots) join({.slot = slot}, std::exchange(shared, slot));
  }
  for (size_t i = 0; i < node.operands.size(); ++i) {
    const Argument& argument = schema.arguments()[i];
    const bool is_source = argument.type_name().starts_with("Tensor") && argument.name() != "other";
    if (argument.alias_info() != nullptr || (silently && is_source)) join(node.operands[i], shared);
  }
}

void Aliases::add_control_flow(const Node& node) {
  const bool loops = node.kind == Node::Kind::Loop;
  for (const Block& block : node.blocks) {
    for (size_t i = 0; i < block.parameters.size(); ++i)
      join(node.operands[loops ? i : i + 1], block.parameters[i]);
    if (loops && &block == &node.blocks.front()) continue;
    for (size_t i = 0; i < node.results.size(); ++i) {
      if (loops) join(block.results[i], block.parameters[i]);
      for (const Slot slot : node.results[i].slots)
        join(loops ? node.operands[i] : block.results[i], slot);
    }
  }
}

}  // namespace at::inline sconce::program
