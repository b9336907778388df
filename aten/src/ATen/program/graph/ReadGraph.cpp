#include <ATen/program/graph/GraphReader.h>
#include <ATen/program/graph/SignatureReader.h>

namespace at::inline sconce::program {
namespace {

constexpr int64_t kSchemaMajor = 8;
constexpr int64_t kOldestSchemaMinor = 14;

// A minor version only adds fields.
void check_version(const Json& program) {
  const Json& version = field(program, "schema_version");
  const int64_t major = integer_of(field(version, "major"));
  const int64_t minor = integer_of(field(version, "minor"));
  if (major > kSchemaMajor) {
    refuse("its format, ", major, ".", minor, ", is newer than the ", kSchemaMajor,
           ".x that this Sconce reads; upgrade Sconce, or export with PyTorch 2.9 to 2.16");
  }
  if (major < kSchemaMajor || minor < kOldestSchemaMinor) {
    refuse("its format, ", major, ".", minor, ", is older than ", kSchemaMajor, ".",
           kOldestSchemaMinor, "; export it again with PyTorch 2.9 or later");
  }
}

// The graph's inputs and outputs, each beside the signature's word on what it is for.
template <class Visit>
void for_each_spec(const Json& module, const std::string& side, const Visit& visit) {
  const auto& arguments = items_of(field(field(module, "graph"), side + "s"));
  const auto& specs = items_of(field(field(module, "signature"), side + "_specs"));
  if (specs.size() != arguments.size())
    refuse("its signature has ", specs.size(), " ", side, "s, but its graph has ",
           arguments.size());
  for (size_t i = 0; i < specs.size(); ++i) visit(choice_of(specs[i]), arguments[i]);
}

std::vector<int64_t> fixed_sizes_of(const Json& graph, const std::string& tensor) {
  std::vector<int64_t> sizes;
  for (const Json& size : items_of(field(field(field(graph, "tensor_values"), tensor), "sizes"))) {
    const Json* const fixed = optional_field(size, "as_int");
    sizes.push_back(fixed != nullptr ? integer_of(*fixed) : -1);
  }
  return sizes;
}

}  // namespace

Model read_graph(std::string_view json, Device device) {
  const Json program = parse_json(json);
  check_version(program);
  const Json& module = field(program, "graph_module");
  Model model;
  if (const Json* version = optional_field(program, "torch_version"))
    model.torch_version = text_of(*version);
  GraphReader graph(model, field(module, "graph"), device);
  SignatureReader signature(model.signature, program);
  std::map<std::string, Slot> weights;
  std::map<std::string, Slot> inputs;

  for_each_spec(module, "input", [&](const Choice& spec, const Json& argument) {
    const Slot slot = graph.define(argument);
    if (slot != kNoSlot) model.graph.main.parameters.push_back(slot);
    if (spec.tag == "user_input" || spec.tag == "constant_input") {
      const std::string* const value = value_name_of(argument);
      const Json* const given = optional_field(spec.value, "name");
      std::string name = value != nullptr ? *value : given != nullptr ? text_of(*given) : "";
      if (name.empty()) name = str("input_", model.signature.inputs.size());
      inputs[name] = slot;
      model.signature.inputs.push_back(
          signature.port_of(name, argument, graph.operand_of(argument)));
    } else if (spec.tag == "parameter" || spec.tag == "buffer" || spec.tag == "tensor_constant") {
      const std::string& name = text_of(field(spec.value, spec.tag + "_name"));
      if (slot == kNoSlot || !model.graph.values[slot].is_tensor)
        refuse("the weight ", excerpt(name), " is no tensor");
      if (name.empty() || !weights.emplace(name, slot).second)
        refuse("the weight ", excerpt(name), " is listed twice, or has no name");
      model.weights.push_back(
          {name, slot,
           spec.tag == "parameter" ||
               (spec.tag == "buffer" && truth_of(field(spec.value, "persistent"))),
           fixed_sizes_of(field(module, "graph"), *value_name_of(argument))});
    } else if (spec.tag == "token") {
      model.missing.insert("operators with side effects, such as print");
    } else if (spec.tag == "custom_obj") {
      refuse("it holds a pickled object of a custom class, and nothing is ever unpickled");
    } else {
      refuse("Sconce takes no input of the kind ", excerpt(spec.tag));
    }
  });

  graph.read_nodes();

  for_each_spec(module, "output", [&](const Choice& spec, const Json& argument) {
    const Operand result = graph.operand_of(argument);
    constexpr std::string_view kMutation = "_mutation";
    if (spec.tag == "user_output" || spec.tag == "loss_output") {
      model.signature.outputs.push_back(signature.port_of("", argument, result));
      model.graph.main.results.push_back(result);
    } else if (spec.tag.ends_with(kMutation)) {
      // A decomposed program returns what the plain one writes.
      const std::string kind = spec.tag.substr(0, spec.tag.size() - kMutation.size());
      const std::string& name = text_of(field(spec.value, kind + "_name"));
      const auto& targets = kind == "user_input" ? inputs : weights;
      const auto target = targets.find(name);
      if (target == targets.end()) refuse("it writes to ", excerpt(name), ", which is not there");
      graph.emit("copy_", {{"self", {.slot = target->second}}, {"src", result}}, {});
      ++model.final_updates;
    } else if (spec.tag != "token") {
      refuse("it has an output of the kind ", excerpt(spec.tag),
             "; export the model for inference");
    }
  });
  signature.finish();
  return model;
}

}  // namespace at::inline sconce::program
