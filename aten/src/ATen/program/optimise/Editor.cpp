#include <ATen/program/optimise/Editor.h>

#include <ATen/program/graph/Calls.h>
#include <ATen/program/optimise/Narrowness.h>
#include <ATen/program/passes/Aliases.h>

namespace at::inline sconce::program {
namespace {

// Once the inputs' sizes have been checked, that is.
bool cannot_fail(const Node& node, const std::vector<Value>& values) {
  if (is_one_of(node, {"repeat_interleave"}))
    return node.op->schema().overload_name() == "self_int";
  return written_by(node).empty() &&
         (is_safe_elementwise(node, values) ||
          is_one_of(node,
                    {"_unsafe_view", "alias", "clone", "contiguous", "expand", "flatten", "mT",
                     "permute", "reshape", "slice", "t", "transpose", "unsqueeze", "view"}));
}

}  // namespace

Node call_of(std::string_view name, std::vector<Operand> operands) {
  Node call{.op = builtin(name), .operands = std::move(operands)};
  const auto& arguments = call.op->schema().arguments();
  while (call.operands.size() < arguments.size())
    call.operands.push_back({arguments[call.operands.size()].default_value().value()});
  return call;
}

void credit(Node& fused, const Node& part) {
  const auto add = [&](const char* origin) {
    if (fused.origin == nullptr) fused.origin = origin;
    if (origin != nullptr && origin != fused.origin &&
        std::ranges::count(fused.other_origins, origin) == 0)
      fused.other_origins.push_back(origin);
  };
  add(part.origin);
  std::ranges::for_each(part.other_origins, add);
}

void Editor::run(Draft& draft, const Visit& visit, Order order,
                 const std::function<void(Editor&)>& finally) {
  Editor editor(draft);
  const size_t count = editor.nodes().size();
  for (size_t step = 0; step < count; ++step) {
    const size_t i = order == Order::Forwards ? step : count - 1 - step;
    Node& node = editor.nodes()[i];
    if (editor.is_dropped_[i]) continue;
    editor.rename(node.operands);
    if (node.kind == Node::Kind::Call && !node.results.empty() && !node.results[0].slots.empty())
      visit(editor, node);
  }
  if (finally) finally(editor);
  editor.commit();
}

Editor::Editor(Draft& draft)
    : draft_(draft),
      facts_(values().size()),
      is_narrow_(find_narrow_values(draft)),
      is_dropped_(nodes().size()) {
  find_groups();
  for (Node& node : nodes()) {
    acquire(node.operands);
    note_effects(node);
    if (node.kind == Node::Kind::Call && !node.results.empty() && !node.results[0].is_list &&
        !node.results[0].slots.empty()) {
      facts_[node.result()].producer = &node;
    }
  }
  acquire(draft.model.graph.main.results);
  for (const Operand& result : draft.model.graph.main.results)
    result.for_each_slot([&](Slot slot) { facts_[group(slot)].is_exposed = true; });
}

// A caller may give one tensor for two inputs, and two buffers may be views of one. No caller
// holds the state, so an input shares none of it unless the graph makes it so.
void Editor::find_groups() {
  const Aliases aliases(draft_.model.graph);
  std::vector<bool> is_input(facts_.size());
  std::vector<bool> is_state(facts_.size());
  for (const Port& input : draft_.model.signature.inputs) {
    if (input.slot != kNoSlot) is_input[inputs_ = aliases.group_of(input.slot)] = true;
  }
  bool are_joined = false;
  for (const Weight& weight : draft_.model.weights) {
    if (!weight.written) continue;
    is_state[state_ = aliases.group_of(weight.slot)] = true;
    are_joined |= is_input[state_];
  }
  if (are_joined) state_ = inputs_;
  for (Slot slot = 0; slot < facts_.size(); ++slot) {
    const Slot own = aliases.group_of(slot);
    facts_[slot].group = is_input[own] ? inputs_ : is_state[own] ? state_ : own;
  }
}

void Editor::note_effects(const Node& node) {
  const auto note_writes = [&](const Node& writer) {
    if (is_foreign(writer)) lasting_effects_.push_back(position(node));
    for (const Slot slot : written_by(writer)) {
      writes_[group(slot)].push_back(position(node));
      if (group(slot) == inputs_ || group(slot) == state_)
        lasting_effects_.push_back(position(node));
    }
  };
  note_writes(node);
  for (const Block& block : node.blocks) for_each_node(block, note_writes);
  if (node.blocks.empty() && !is_foreign(node) && !reads_layout(node)) return;
  node.for_each_read([&](Slot slot) { facts_[group(slot)].is_exposed = true; });
}

const std::vector<int64_t>* Editor::sizes(Slot slot) const {
  return slot != kNoSlot && values()[slot].sizes ? &*values()[slot].sizes : nullptr;
}

int64_t Editor::rank(Slot slot) const {
  return sizes(slot) != nullptr ? std::ssize(*sizes(slot)) : -1;
}

ScalarType Editor::dtype(Slot slot) const {
  return slot != kNoSlot ? values()[slot].dtype : ScalarType::Undefined;
}

bool Editor::same_sizes(Slot a, Slot b) const {
  return sizes(a) != nullptr && sizes(b) != nullptr && *sizes(a) == *sizes(b);
}

bool Editor::same_floats(Slot a, Slot b) const {
  if (dtype(a) != dtype(b) || !isFloatingType(dtype(a))) return false;
  return !target().narrow || dtype(a) != kFloat || (is_narrow_[a] && is_narrow_[b]);
}

const Node* Editor::producer(Slot slot) const {
  const Node* const node = slot != kNoSlot ? facts_[slot].producer : nullptr;
  return node != nullptr && !is_dropped_[position(*node)] ? node : nullptr;
}

bool Editor::uses_only_first_result(const Node& call) const {
  return std::all_of(call.results.begin() + 1, call.results.end(), [&](const Result& result) {
    return std::ranges::all_of(result.slots, [&](Slot slot) { return uses(slot) == 0; });
  });
}

bool Editor::any_within(const std::vector<size_t>& positions, const Node& from,
                        const Node& to) const {
  const auto next = std::ranges::lower_bound(positions, position(from));
  return next != positions.end() && *next <= position(to);
}

bool Editor::is_written(Slot slot, const Node& from, const Node& to) const {
  const auto found = writes_.find(group(slot));
  return found != writes_.end() && any_within(found->second, from, to);
}

bool Editor::has_lasting_effect(const Node& from, const Node& to) const {
  return any_within(lasting_effects_, from, to);
}

bool Editor::may_fail_between(const Node& from, const Node& to,
                              ArrayRef<const Node*> except) const {
  return std::any_of(&from + 1, &to, [&](const Node& node) {
    return !is_dropped_[position(node)] && std::ranges::count(except, &node) == 0 &&
           !cannot_fail(node, values());
  });
}

Tensor Editor::assume(Slot constant) {
  draft_.assumed.insert(constant);
  return draft_.constants.at(constant);
}

Slot Editor::add_value(Value value) {
  const auto slot = static_cast<Slot>(facts_.size());
  draft_.model.graph.values.push_back(std::move(value));
  facts_.push_back({.group = slot});
  is_narrow_.push_back(false);
  return slot;
}

Operand Editor::add_constant(const Tensor& tensor) {
  // Values hold the dtypes of the export.
  const bool narrow = tensor.scalar_type() == target().narrow;
  const Slot slot = add_value({.is_tensor = true,
                               .dtype = narrow ? kFloat : tensor.scalar_type(),
                               .sizes = tensor.sizes().vec()});
  is_narrow_[slot] = narrow;
  draft_.constants[slot] = tensor;
  return use(slot);
}

Slot Editor::add_parameter(Value value) {
  return draft_.model.graph.main.parameters.emplace_back(add_value(std::move(value)));
}

Operand Editor::insert(const Node& where, Node call, Value result) {
  result.order.reset();
  const Slot slot = add_value(std::move(result));
  call.results = {{{slot}}};
  credit(call, Node{.origin = where.origin});
  if (may_return_operand(call, values())) facts_[slot].group = group(call.operands[0].slot);
  acquire(call.operands);
  inserted_.emplace(position(where), std::move(call));
  return use(slot);
}

void Editor::replace(const Node& node, Node with, ArrayRef<const Node*> parts) {
  acquire(with.operands);
  std::vector<const Node*> old = parts.vec();
  old.push_back(&node);
  std::ranges::sort(old);
  for (const Node* each : old) {
    credit(with, *each);
    is_dropped_[position(*each)] = each != &node;
  }
  for (const Node* each : old) release(each->operands);
  if (with.kind != Node::Kind::Chain) with.results = {node.results[0]};
  nodes()[position(node)] = std::move(with);
}

void Editor::set_operand(const Node& node, size_t index, Operand operand) {
  acquire(operand);
  release(std::exchange(nodes()[position(node)].operands[index], std::move(operand)));
}

void Editor::bypass(const Node& node, ArrayRef<Slot> instead) {
  const Slot* next = instead.begin();
  for (const Result& result : node.results) {
    for (const Slot slot : result.slots) {
      facts_[slot].renamed = *next;
      facts_[*next++].uses += std::exchange(facts_[slot].uses, 0);
    }
  }
  drop(node);
}

void Editor::drop(const Node& node) {
  is_dropped_[position(node)] = true;
  release(node.operands);
}

void Editor::rename(std::vector<Operand>& operands) const {
  for (Operand& operand : operands) {
    if (operand.slot != kNoSlot && facts_[operand.slot].renamed != kNoSlot)
      operand.slot = facts_[operand.slot].renamed;
    rename(operand.items);
  }
}

void Editor::acquire(ArrayRef<Operand> operands) {
  for (const Operand& operand : operands)
    operand.for_each_slot([&](Slot slot) { ++facts_[slot].uses; });
}

void Editor::release(ArrayRef<Operand> operands) {
  std::vector<ArrayRef<Operand>> pending{operands};
  const auto release_one = [&](Slot slot) {
    if (--facts_[slot].uses > 0) return;
    draft_.constants.erase(slot);
    const Node* const node = producer(slot);
    if (node == nullptr || !cannot_fail(*node, values())) return;
    is_dropped_[position(*node)] = true;
    pending.emplace_back(node->operands);
  };
  while (!pending.empty()) {
    const ArrayRef<Operand> next = pending.back();
    pending.pop_back();
    for (const Operand& operand : next) operand.for_each_slot(release_one);
  }
}

void Editor::commit() {
  std::vector<Node> kept;
  kept.reserve(nodes().size() + inserted_.size());
  auto next = inserted_.begin();
  for (size_t i = 0; i < nodes().size(); ++i) {
    for (; next != inserted_.end() && next->first == i; ++next)
      kept.push_back(std::move(next->second));
    if (!is_dropped_[i]) kept.push_back(std::move(nodes()[i]));
  }
  nodes() = std::move(kept);
  rename(draft_.model.graph.main.results);
}

}  // namespace at::inline sconce::program
