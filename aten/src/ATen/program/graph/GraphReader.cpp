#include <ATen/program/graph/GraphReader.h>

#include <ATen/program/graph/Origin.h>
#include <ATen/program/graph/Synonyms.h>

#include <numeric>

namespace at::inline sconce::program {
namespace {

// The last two come with torchvision's decoders.
constexpr std::string_view kFileOperators[] = {"aten::from_file", "image::read_file",
                                               "image::write_file"};

std::optional<std::vector<int64_t>> recorded_order(const Json& meta) {
  const auto& sizes = items_of(field(meta, "sizes"));
  const auto& strides = items_of(field(meta, "strides"));
  if (sizes.size() != strides.size() || example_of(field(meta, "storage_offset")) != 0)
    return std::nullopt;
  std::vector<int64_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](int64_t dim) { return example_of(strides[dim]); });
  int64_t extent = 1;
  for (auto dim = order.rbegin(); dim != order.rend(); ++dim) {
    const std::optional<int64_t> size = example_of(sizes[*dim]);
    if (!size || (size != 1 && example_of(strides[*dim]) != extent) ||
        __builtin_mul_overflow(extent, *size, &extent)) {
      return std::nullopt;
    }
  }
  return order;
}

std::optional<std::vector<int64_t>> recorded_sizes(const Json& meta, Model& model) {
  std::vector<int64_t> sizes;
  for (const Json& size : items_of(field(meta, "sizes"))) {
    const auto [tag, value] = choice_of(size);
    if (tag == "as_expr") {
      auto& known = model.size_formulas;
      sizes.push_back(
          known.emplace(text_of(field(value, "expr_str")), ~std::ssize(known)).first->second);
    } else if (sizes.emplace_back(integer_of(value)) < 0) {
      return std::nullopt;
    }
  }
  return sizes;
}

std::string_view metadata_of(const Json& node, std::string_view key) {
  const Json* const metadata = optional_field(node, "metadata");
  const Json* const text = metadata != nullptr ? optional_field(*metadata, key) : nullptr;
  return text != nullptr ? std::string_view(text_of(*text)) : std::string_view();
}

}  // namespace

GraphReader::GraphReader(Model& model, const Json& graph, Device device)
    : model_(model), graph_(graph), block_(model.graph.main), device_(device) {}

GraphReader::GraphReader(GraphReader& outer, const Json& graph, Block& block)
    : model_(outer.model_),
      graph_(graph),
      block_(block),
      device_(outer.device_),
      total_nodes_(outer.total_nodes_),
      depth_(outer.depth_ + 1),
      in_autocast_(outer.in_autocast_),
      outer_origin_(outer.origin_),
      outer_module_(outer.module_) {
  if (depth_ > kMaxBlockDepth) refuse("its graphs nest more than ", kMaxBlockDepth, " deep");
}

Slot GraphReader::define_named(const std::string& name, bool is_tensor) {
  Value value{is_tensor};
  if (const Json* meta =
          is_tensor ? optional_field(field(graph_, "tensor_values"), name) : nullptr) {
    check_strided(field(*meta, "layout"));
    value.dtype = dtype_of(field(*meta, "dtype"));
    if (value.dtype == ScalarType::Undefined)
      model_.missing.insert(dtype_name_of(field(*meta, "dtype")));
    value.on_cpu = text_of(field(field(*meta, "device"), "type")) == "cpu";
    value.order = recorded_order(*meta);
    value.sizes = recorded_sizes(*meta, model_);
  }
  const auto slot = static_cast<Slot>(model_.graph.values.size());
  if (!names_.emplace(name, Operand{.slot = slot}).second)
    refuse("the value ", excerpt(name), " is defined twice");
  model_.graph.values.push_back(std::move(value));
  return slot;
}

Slot GraphReader::define(const Json& argument) {
  const std::string* const name = value_name_of(argument);
  return name != nullptr ? define_named(*name, choice_of(argument).tag.ends_with("tensor"))
                         : kNoSlot;
}

Result GraphReader::define_result(const Json& output) {
  const auto [tag, value] = choice_of(output);
  Result result{.slots = {}, .is_list = tag == "as_tensors"};
  if (result.is_list) {
    for (const Json& item : items_of(value))
      result.slots.push_back(define_named(text_of(field(item, "name")), true));
  } else if (const Slot slot = define(output); slot != kNoSlot) {
    result.slots.push_back(slot);
  }
  return result;
}

Operand GraphReader::operand_named(const std::string& name) const {
  const auto found = names_.find(name);
  if (found == names_.end()) refuse("the value ", excerpt(name), " is used before it is defined");
  return found->second;
}

Operand GraphReader::operand_of(const Json& argument) {
  if (const std::string* name = value_name_of(argument)) return operand_named(*name);
  const auto [tag, value] = choice_of(argument);
  if (tag == "as_none") return {};
  if (tag == "as_int") return {integer_of(value)};
  if (tag == "as_float") return {real_of(value)};
  if (tag == "as_bool") return {truth_of(value)};
  if (tag == "as_string") return {text_of(value)};
  if (tag == "as_device") return {device_};
  if (tag == "as_memory_format") return {memory_format_of(value)};
  if (tag == "as_layout") {
    check_strided(value);
    return {kStrided};
  }
  if (tag == "as_scalar_type") {
    if (dtype_of(value) == ScalarType::Undefined) model_.missing.insert(dtype_name_of(value));
    return {dtype_of(value)};
  }
  if (tag == "as_complex") {
    model_.missing.insert("complex numbers");
    return {0.0};
  }
  if (tag.starts_with("as_sym_") && value.is_object()) return operand_of(value);
  if (tag == "as_optional_tensor") return operand_of(value);
  // Its keys' order, which the kernel may go by, is not kept.
  if (tag == "as_string_to_argument") refuse("a program cannot pass a dictionary to an operator");
  if (!value.is_array()) refuse("Sconce takes no argument of the kind ", excerpt(tag));
  return list_of(tag, value);
}

Operand GraphReader::list_of(std::string_view tag, const Json& items) {
  const auto item_of = [&](const Json& item) -> Operand {
    if (tag == "as_tensors") return operand_named(text_of(field(item, "name")));
    if (tag == "as_nested_tensors") return list_of("as_tensors", item);
    if (tag == "as_int_lists") return list_of("as_ints", item);
    if (item.is_object()) return operand_of(item);
    if (tag == "as_strings") return {text_of(item)};
    if (tag == "as_floats") return {real_of(item)};
    if (tag == "as_bools") return {truth_of(item)};
    return {integer_of(item)};
  };
  // The schema decides which kind of list it is.
  Operand list{.list = Operand::List::Ints};
  for (const Json& item : items_of(items)) list.items.push_back(item_of(item));
  return list;
}

void GraphReader::read_nodes() {
  const auto& nodes = items_of(field(graph_, "nodes"));
  *total_nodes_ += std::ssize(nodes);
  if (*total_nodes_ > kMaxNodes) refuse("it has more than ", kMaxNodes, " nodes");
  for (const Json& node : nodes) {
    const std::string_view trace = metadata_of(node, "stack_trace");
    module_ = module_path(metadata_of(node, "nn_module_stack"));
    const bool says_where = !trace.empty() || !module_.empty();
    if (module_.empty()) module_ = outer_module_;
    origin_ = says_where ? origin_of(trace, module_) : outer_origin_;
    read_node(node);
  }
  origin_ = outer_origin_;
}

void GraphReader::read_node(const Json& node) {
  constexpr std::string_view kHigherOrder = "torch.ops.higher_order.";
  const std::string& target = text_of(field(node, "target"));
  const auto& outputs = items_of(field(node, "outputs"));
  // It repeats what the export saw, devices included, and the inputs' checks imply the rest.
  if (target == "torch.ops.aten._assert_tensor_metadata.default") return;
  // Its answer is already written into the nodes that need it.
  if (target == "torch.ops.aten.promote_types.default") return;

  if (target.starts_with(kHigherOrder)) {
    const std::string name = target.substr(kHigherOrder.size());
    if (read_higher_order(name, node)) return;
  } else if (target == "torch.ops.transformers.grouped_mm_fallback.default") {
    // Every mixture of experts in transformers calls this for the dtypes that PyTorch's refuses.
    const auto& inputs = items_of(field(node, "inputs"));
    if (inputs.size() != 3) refuse(excerpt(target), " takes 3 operands, not ", inputs.size());
    const auto operand = [&](size_t i) { return operand_of(field(inputs[i], "arg")); };
    return add_call(find_operator("torch.ops.aten._grouped_mm.default").value(),
                    {{"self", operand(0)}, {"mat2", operand(1)}, {"offs", operand(2)}}, outputs);
  } else if (target.starts_with("torch.ops.")) {
    if (const std::optional<OperatorHandle> op = find_operator(target)) {
      NamedOperands operands;
      for (const Json& input : items_of(field(node, "inputs"))) {
        operands[text_of(field(input, "name"))] = operand_of(field(input, "arg"));
      }
      return add_call(*op, std::move(operands), outputs);
    }
  } else if (const std::optional<Arithmetic> function = find_arithmetic(target)) {
    ++model_.calls[target];
    return add_arithmetic(*function, node);
  } else {
    model_.missing.insert(target);
  }
  // Reading goes on, so that all that is missing can be listed at once.
  for (const Json& output : outputs) define_result(output);
}

std::optional<OperatorHandle> GraphReader::find_operator(const std::string& target) {
  const OperatorName name = operator_name_of(target);
  if (std::ranges::count(kFileOperators, name.name) != 0)
    refuse("it calls ", name, ", and may not open other files");
  ++model_.calls[str(name)];
  const std::optional<OperatorHandle> op =
      c10::Dispatcher::singleton().findSchema(usual_name_of(name));
  const DispatchKey key = device_.is_cuda()   ? DispatchKey::CUDA
                          : device_.is_meta() ? DispatchKey::Meta
                                              : DispatchKey::CPU;
  if (!op || !op->hasComputedKernelForDispatchKey(key))
    model_.missing.insert(op ? str(name, " for ", key) : str(name));
  return op;
}

Node& GraphReader::add(Node node) {
  node.origin = origin_;
  return block_.nodes.emplace_back(std::move(node));
}

void GraphReader::add_call(const OperatorHandle& op, NamedOperands operands,
                           ArrayRef<Json> outputs) {
  Node node = make_call(op, std::move(operands), model_.graph.values, device_);
  const auto& returns = op.schema().returns();
  if (returns.empty() && outputs.size() == 1 && choice_of(outputs[0]).tag == "as_none")
    outputs = {};
  if (outputs.size() != returns.size()) {
    refuse(op.operator_name(), " has ", returns.size(), " results, but the graph takes ",
           outputs.size());
  }
  for (size_t i = 0; i < returns.size(); ++i) {
    const Result& result = node.results.emplace_back(define_result(outputs[i]));
    const std::string& type = returns[i].type_name();
    if (!result.slots.empty() &&
        (result.is_list != (type == "Tensor[]") ||
         model_.graph.values[result.slots[0]].is_tensor != type.starts_with("Tensor"))) {
      refuse(op.operator_name(), " gives a ", type, ", but the graph takes something else");
    }
  }
  if (in_autocast_) node.autocast = autocast_dtype(node, model_.graph.values);
  add(std::move(node));
}

Operand GraphReader::emit(const char* name, NamedOperands operands, const Operand& model) {
  std::vector<Value>& values = model_.graph.values;
  Node node = make_call(builtin(name), std::move(operands), values, device_);
  const auto slot = static_cast<Slot>(values.size());
  values.push_back(model.slot != kNoSlot ? Value(values[model.slot]) : Value{true});
  node.results.push_back({{slot}});
  add(std::move(node));
  return {.slot = slot};
}

void GraphReader::add_arithmetic(Arithmetic function, const Json& node) {
  Node made{.kind = Node::Kind::Calculate,
            .arithmetic = function,
            .operands = flat_operands(items_of(field(node, "inputs")))};
  const auto& outputs = items_of(field(node, "outputs"));
  if (outputs.size() == 1) made.results.push_back(define_result(outputs[0]));
  const auto is_number = [&](const Operand& operand) {
    return operand.slot != kNoSlot ? !model_.graph.values[operand.slot].is_tensor
                                   : operand.constant.isScalar();
  };
  if (!takes_operands(function, made.operands.size()) ||
      !std::ranges::all_of(made.operands, is_number) || made.results.size() != 1 ||
      made.results[0].slots.size() != 1 || !is_number({.slot = made.results[0].slots[0]})) {
    refuse(excerpt(text_of(field(node, "target"))), " has operands or results that do not suit it");
  }
  add(std::move(made));
}

}  // namespace at::inline sconce::program
