#include <ATen/program/passes/Traits.h>

#include <ATen/program/passes/Aliases.h>

namespace at::inline sconce::program {
namespace {

constexpr std::string_view kBuiltinPrefix = "aten::";

}  // namespace

std::string_view plain_name(const Node& node) {
  if (node.kind != Node::Kind::Call || is_foreign(node)) return {};
  const FunctionSchema& schema = node.op.value().schema();
  if (std::ranges::any_of(schema.arguments(), &Argument::is_out)) return {};
  std::string_view name = std::string_view(schema.name()).substr(kBuiltinPrefix.size());
  if (schema.is_mutable() && name.ends_with('_')) name.remove_suffix(1);
  return name;
}

bool is_one_of(const Node& node, OpNames names) {
  return std::ranges::find(names, plain_name(node)) != names.end();
}

bool is_foreign(const Node& node) {
  return node.kind == Node::Kind::Call &&
         !node.op.value().schema().name().starts_with(kBuiltinPrefix);
}

bool is_random(const Node& node) {
  if (node.kind != Node::Kind::Call) return false;
  if (node.op.value().schema().name().starts_with("aten::rand")) return true;
  for (const char* flag : {"train", "dropout_p"}) {
    if (const Operand* const given = node.operand_named(flag)) return !given->is_number(0);
  }
  return node.operand_named("generator") != nullptr;
}

bool reads_layout(const Node& node) {
  const std::string_view name = plain_name(node);
  return name.starts_with("as_strided") ||
         is_one_of(node, {"set", "sym_is_contiguous", "sym_storage_offset", "sym_stride"}) ||
         (name.starts_with("view") && node.operand_named("dtype") != nullptr);
}

bool is_pure(const Node& node, const std::vector<Value>& values) {
  const auto gives_tensors = [&](const Result& result) {
    return !result.slots.empty() && values[result.slots[0]].is_tensor;
  };
  return !plain_name(node).empty() && !node.results.empty() &&
         std::ranges::all_of(node.results, gives_tensors) && written_by(node).empty() &&
         !is_random(node) && !reads_layout(node) && !plain_name(node).starts_with("_functional_");
}

bool is_safe_elementwise(const Node& node, const std::vector<Value>& values) {
  if (plain_name(node).empty() || node.results.size() != 1 || node.results[0].slots.size() != 1)
    return false;
  const Value& result = values[node.result()];
  if (is_one_of(node, {"to", "_to_copy", "type_as"})) {
    const Slot self = node.operands[0].slot;
    const Operand* const format = node.operand_named("memory_format");
    return self != kNoSlot && values[self].dtype != result.dtype &&
           !c10::detail::is_storage_only(values[self].dtype) &&
           !c10::detail::is_storage_only(result.dtype) &&
           (format == nullptr || format->constant.isNone());
  }
  if (is_one_of(node, {"masked_fill"})) return node.operands[2].constant.isScalar();
  return node.op.value().unsafe_entry().elementwise &&
         (isFloatingType(result.dtype) ||
          !is_one_of(node, {"div", "floor_divide", "fmod", "pow", "remainder"}));
}

}  // namespace at::inline sconce::program
