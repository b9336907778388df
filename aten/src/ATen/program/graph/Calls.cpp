#include <ATen/program/graph/Calls.h>

#include <ATen/program/graph/Refuse.h>

#include <set>

namespace at::inline sconce::program {
namespace {

using List = Operand::List;

template <class T>
std::vector<T> unboxed(ArrayRef<IValue> items) {
  std::vector<T> list;
  list.reserve(items.size());
  for (const IValue& item : items) list.push_back(item.to<T>());
  return list;
}

// Makes `operand` what a `type` without a list takes, if it can be.
bool adapt_single(Operand& operand, std::string_view type, const std::vector<Value>& values) {
  if (operand.list != List::No) return false;
  const IValue& constant = operand.constant;
  const bool is_value = operand.slot != kNoSlot;
  if (is_value && values[operand.slot].is_tensor) return type == "Tensor";
  if (!is_value && !constant.isScalar()) {
    return (type == "str" && constant.isString()) || (type == "Device" && constant.isDevice());
  }
  if (type == "Tensor" || type == "float") {
    if (is_value) {
      operand.conversion =
          type == "Tensor" ? Operand::Conversion::ToTensor : Operand::Conversion::ToDouble;
    } else {
      operand.constant = type == "Tensor" ? IValue(at::detail::wrap_number(constant.toScalar()))
                                          : IValue(constant.toScalar().toDouble());
    }
    return true;
  }
  if (type == "Scalar") return true;
  if (type == "str" || type == "Device" || type == "Generator") return false;
  if (is_value) return type == "int" || type == "bool";
  if (constant.isDouble()) return false;
  const int64_t number = constant.toScalar().toLong();
  operand.constant = type == "bool" ? IValue(number != 0) : IValue(number);
  return true;
}

bool adapt(Operand& operand, std::string_view type, const std::vector<Value>& values);

bool adapt_list(Operand& operand, std::string_view item_type, const std::vector<Value>& values) {
  if (operand.list == List::No) operand = {.items = {operand}};  // Python lets one stand for all.
  static const std::map<std::string_view, List> kLists{{"int", List::Ints},
                                                       {"float", List::Doubles},
                                                       {"bool", List::Bools},
                                                       {"Tensor", List::Tensors},
                                                       {"Tensor?", List::OptionalTensors}};
  const auto list = kLists.find(item_type);
  operand.list = list != kLists.end() ? list->second : List::Generic;
  Stack constants;
  for (Operand& item : operand.items) {
    if (!adapt(item, item_type, values)) return false;
    if (item.slot == kNoSlot && item.list == List::No) constants.push_back(item.constant);
  }
  if (constants.size() == operand.items.size()) operand = {make_list(operand.list, constants)};
  return true;
}

// A file holds a tuple as a list. `types` are those of its items, with ", " between them.
bool adapt_tuple(Operand& operand, std::string_view types, const std::vector<Value>& values) {
  for (Operand& item : operand.items) {
    size_t end = 0;
    for (int depth = 0; end < types.size() && (depth > 0 || types[end] != ','); ++end)
      depth += int{types[end] == '('} - int{types[end] == ')'};
    if (end == 0 || !adapt(item, types.substr(0, end), values)) return false;
    types.remove_prefix(std::min(end + 2, types.size()));
  }
  operand.list = List::Tuple;
  return types.empty();
}

bool adapt(Operand& operand, std::string_view type, const std::vector<Value>& values) {
  if (operand.is_none()) return type.ends_with('?');
  if (type.ends_with('?')) type.remove_suffix(1);
  if (type.ends_with("[]")) return adapt_list(operand, type.substr(0, type.size() - 2), values);
  if (type.starts_with('(')) return adapt_tuple(operand, type.substr(1, type.size() - 2), values);
  return !type.starts_with("Dict") && adapt_single(operand, type, values);
}

}  // namespace

std::optional<Scalar> number_in(const IValue& value) {
  if (value.isScalar()) return value.toScalar();
  if (!value.isTensor() || !value.toTensor().defined()) return std::nullopt;
  const TensorImpl& tensor = *value.toTensor().unsafeGetTensorImpl();
  if (!tensor.is_wrapped_number()) return std::nullopt;
  return c10::detail::visit_dtype(value.toTensor().scalar_type(), [&]<class T>() {
    return Scalar(*static_cast<const T*>(tensor.raw_data()));
  });
}

OperatorName operator_name_of(std::string_view target) {
  target.remove_prefix(std::string_view("torch.ops.").size());
  const size_t first = std::min(target.find('.'), target.size());
  const std::string_view rest = target.substr(std::min(first + 1, target.size()));
  const size_t second = std::min(rest.find('.'), rest.size());
  const std::string_view overload = rest.substr(std::min(second + 1, rest.size()));
  return {str(target.substr(0, first), "::", rest.substr(0, second)),
          std::string(overload == "default" ? "" : overload)};
}

OperatorHandle builtin(std::string_view name) {
  const OperatorName whole = operator_name_of(str("torch.ops.aten.", name));
  return c10::Dispatcher::singleton().findSchemaOrThrow(whole.name.c_str(),
                                                        whole.overload_name.c_str());
}

Node make_call(const OperatorHandle& op, NamedOperands operands, const std::vector<Value>& values,
               Device device) {
  Node node{.op = op};
  const auto& arguments = op.schema().arguments();
  const bool is_factory = std::ranges::none_of(arguments, [](const Argument& argument) {
    return argument.type_name().starts_with("Tensor");
  });
  for (const Argument& argument : arguments) {
    auto given = operands.extract(argument.name());
    const std::optional<IValue>& fallback = argument.default_value();
    if (!given && !fallback) refuse(op.operator_name(), " lacks its argument ", argument.name());
    Operand& operand = node.operands.emplace_back(given ? std::move(given.mapped())
                                                        : Operand{fallback.value_or(IValue())});
    const bool writes_number = argument.is_write() && operand.constant.isScalar();
    if (given && (writes_number || !adapt(operand, argument.type_name(), values))) {
      refuse(op.operator_name(), " takes ", argument, ", and is given something else");
    }
    if (is_factory && argument.type_name() == "Device?") operand = {device};
    if (argument.name() == "pin_memory" && operand.constant.isBool()) operand = {false};
  }
  // A later PyTorch may add an argument. None is what every added one means by its absence.
  for (const auto& [name, operand] : operands) {
    if (operand.is_none()) continue;
    refuse(op.operator_name(), " has no argument ", excerpt(name), "; its schema is ", op.schema());
  }
  return node;
}

ScalarType autocast_dtype(const Node& call, const std::vector<Value>& values) {
  static const std::set<std::string_view> kProducts{"_convolution",
                                                    "addbmm",
                                                    "addmm",
                                                    "addmv",
                                                    "addr",
                                                    "baddbmm",
                                                    "bilinear",
                                                    "bmm",
                                                    "conv1d",
                                                    "conv2d",
                                                    "conv3d",
                                                    "conv_transpose1d",
                                                    "conv_transpose2d",
                                                    "conv_transpose3d",
                                                    "convolution",
                                                    "einsum",
                                                    "gru",
                                                    "gru_cell",
                                                    "inner",
                                                    "linalg_vecdot",
                                                    "linear",
                                                    "lstm",
                                                    "lstm_cell",
                                                    "matmul",
                                                    "mm",
                                                    "mv",
                                                    "prelu",
                                                    "rnn_relu",
                                                    "rnn_relu_cell",
                                                    "rnn_tanh",
                                                    "rnn_tanh_cell",
                                                    "scaled_dot_product_attention",
                                                    "tensordot"};
  const FunctionSchema& schema = call.op.value().schema();
  if (call.results.empty() || call.results[0].slots.empty() ||
      schema.returns()[0].alias_info() != nullptr || !schema.name().starts_with("aten::")) {
    return ScalarType::Undefined;
  }
  const ScalarType recorded = values[call.results[0].slots[0]].dtype;
  const bool lowers = isReducedFloatingType(recorded) &&
                      kProducts.contains(std::string_view(schema.name()).substr(6));
  return lowers || recorded == kFloat ? recorded : ScalarType::Undefined;
}

IValue make_list(List kind, ArrayRef<IValue> items) {
  switch (kind) {
    case List::Ints:
      return unboxed<int64_t>(items);
    case List::Doubles:
      return unboxed<double>(items);
    case List::Bools:
      return unboxed<bool>(items);
    case List::Tensors:
      return unboxed<Tensor>(items);
    case List::Generic:
      return {IValue::Container::GenericList, items.vec()};
    case List::Tuple:
      return {IValue::Container::Tuple, items.vec()};
    default:
      break;
  }
  IValue::OptionalTensors list;
  for (const IValue& item : items) list.push_back(item.toOptional<Tensor>());
  return list;
}

}  // namespace at::inline sconce::program
