// The nodes that hold graphs. Regions are inlined, and only control flow stays nested.

#include <ATen/program/graph/GraphReader.h>

namespace at::inline sconce::program {
namespace {

void append_flat(std::vector<Operand>& flat, Operand operand) {
  if (operand.list == Operand::List::No) {
    flat.push_back(std::move(operand));
  } else {
    for (Operand& item : operand.items) append_flat(flat, std::move(item));
  }
}

void check_count(const char* what, size_t count, size_t expected) {
  if (count != expected)
    refuse("an inner graph has ", count, " ", what, " where ", expected, " belong");
}

}  // namespace

ArrayRef<Json> GraphReader::inputs_of(const Json& node, size_t at_least) {
  const auto& inputs = items_of(field(node, "inputs"));
  if (inputs.size() < at_least) refuse(excerpt(text_of(field(node, "target"))), " lacks operands");
  return inputs;
}

bool GraphReader::read_higher_order(std::string_view name, const Json& node) {
  const bool autocast = name == "wrap_with_autocast";
  if (autocast || name == "wrap_with_set_grad_enabled") {
    const size_t settings = autocast ? 4 : 1;
    const ArrayRef<Json> inputs = inputs_of(node, settings + 1);
    bind_outputs(
        items_of(field(node, "outputs")),
        read_inner(inputs[settings], block_, flat_operands(inputs.slice(settings + 1)), autocast));
    return true;
  }
  if (name == "auto_functionalized" || name == "auto_functionalized_v2")
    return add_functionalized(node, /*has_bases=*/name.ends_with("v2"));
  const std::string shown = str("higher_order::", name);
  ++model_.calls[shown];
  if (name != "cond" && name != "while_loop") {
    model_.missing.insert(shown);
    return false;
  }
  add_control_flow(name == "cond" ? Node::Kind::Branch : Node::Kind::Loop, node);
  return true;
}

std::vector<Operand> GraphReader::flat_operands(ArrayRef<Json> inputs) {
  std::vector<Operand> flat;
  for (const Json& input : inputs) append_flat(flat, operand_of(field(input, "arg")));
  return flat;
}

void GraphReader::bind_outputs(ArrayRef<Json> outputs, ArrayRef<Operand> results) {
  std::vector<const std::string*> names;
  for (const Json& output : outputs) {
    if (const Json* list = optional_field(output, "as_tensors")) {
      for (const Json& item : items_of(*list)) names.push_back(&text_of(field(item, "name")));
    } else {
      names.push_back(value_name_of(output));
    }
  }
  // A region that only writes has None, or nothing, for its result.
  if (std::ranges::count(names, nullptr) == std::ssize(names)) return;
  check_count("results", results.size(), names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] != nullptr && !names_.emplace(*names[i], results[i]).second) {
      refuse("the value ", excerpt(*names[i]), " is defined twice");
    }
  }
}

// In this reader's own block its parameters are the operands themselves.
std::vector<Operand> GraphReader::read_inner(const Json& input, Block& block,
                                             ArrayRef<Operand> operands, bool autocast) {
  const Json& graph = field(field(field(input, "arg"), "as_graph"), "graph");
  GraphReader inner(*this, graph, block);
  inner.in_autocast_ = in_autocast_ || autocast;
  const auto& parameters = items_of(field(graph, "inputs"));
  check_count("inputs", parameters.size(), operands.size());
  if (&block == &block_) {
    inner.bind_outputs(parameters, operands);
  } else {
    for (const Json& parameter : parameters) block.parameters.push_back(inner.define(parameter));
  }
  inner.read_nodes();
  std::vector<Operand> results;
  for (const Json& output : items_of(field(graph, "outputs")))
    append_flat(results, inner.operand_of(output));
  return results;
}

// cond(test, then, else, operands) and while_loop(test, body, carried, others).
void GraphReader::add_control_flow(Node::Kind kind, const Json& node) {
  const bool branches = kind == Node::Kind::Branch;
  const ArrayRef<Json> inputs = inputs_of(node, 4);
  Node made{.kind = kind, .operands = flat_operands(inputs.slice(branches ? 3 : 2))};
  made.blocks.resize(2);
  for (size_t i = 0; i < 2; ++i) {
    Block& block = made.blocks[i];
    block.results = read_inner(inputs[branches ? i + 1 : i], block, made.operands, false);
  }
  for (const Json& output : items_of(field(node, "outputs"))) {
    const Result result = define_result(output);
    if (!result.is_list && result.slots.empty()) made.results.emplace_back();
    for (const Slot slot : result.slots) made.results.push_back({{slot}});
  }
  check_count("results", made.blocks[0].results.size(), branches ? made.results.size() : 1);
  check_count("results", made.blocks[1].results.size(), made.results.size());
  if (branches) {
    const std::vector<Operand> test = flat_operands(inputs.slice(0, 1));
    check_count("tests", test.size(), 1);
    made.operands.insert(made.operands.begin(), test[0]);
  } else {
    check_count("results", made.results.size(), flat_operands(inputs.slice(2, 1)).size());
  }
  add(std::move(made));
}

}  // namespace at::inline sconce::program
