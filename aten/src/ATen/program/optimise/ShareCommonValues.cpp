#include <ATen/program/optimise/Editor.h>
#include <ATen/program/optimise/Optimise.h>

#include <fmt/ranges.h>

namespace at::inline sconce::program {
namespace {

// Numbers are spelled in full, and strings with their lengths, so that no two calls are alike by
// chance.
void append_key(const Operand& operand, std::string& key) {
  const auto out = std::back_inserter(key);
  const IValue& constant = operand.constant;
  if (const std::optional<Scalar> number = operand.number()) {
    fmt::format_to(out, "{}:{}", static_cast<int>(number->type()),
                   number->isFloatingPoint() ? fmt::to_string(number->toDouble()) : str(*number));
  } else if (constant.isIntList()) {
    fmt::format_to(out, "{}", constant.toIntVector());
  } else if (constant.isDoubleList()) {
    fmt::format_to(out, "{}", constant.toDoubleVector());
  } else if (constant.isString()) {
    fmt::format_to(out, "{}'{}", constant.toStringRef().size(), constant.toStringRef());
  } else if (operand.slot != kNoSlot) {
    fmt::format_to(out, "%{}", operand.slot);
  } else if (!constant.isNone()) {
    key += str(constant);
  }
  for (const Operand& item : operand.items) append_key(item, key += '[');
  key += ';';
}

// A list of constant tensors prints without their values.
bool is_spelled_in_full(const Operand& operand) {
  return !operand.constant.isTensorList() && !operand.constant.isOptionalTensorList();
}

}  // namespace

void share_common_values(Draft& draft) {
  std::unordered_map<std::string, const Node*> earlier;
  Editor::run(draft, [&](Editor& editor, const Node& call) {
    if (!is_pure(call, editor.values()) || !std::ranges::all_of(call.operands, is_spelled_in_full))
      return;
    bool can_share = true;
    std::string key =
        fmt::format("{} {} ", fmt::ptr(&call.op->unsafe_entry()), static_cast<int>(call.autocast));
    for (const Operand& operand : call.operands) {
      operand.for_each_slot([&](Slot slot) { can_share &= !editor.is_written(slot); });
      append_key(operand, key);
    }
    for (const Result& result : call.results) {
      key += fmt::format("{},", result.slots.size());
      for (const Slot slot : result.slots) can_share &= editor.is_private(slot);
    }
    if (!can_share) return;
    const auto [entry, is_first] = earlier.emplace(std::move(key), &call);
    if (is_first) return;
    std::vector<Slot> instead;
    for (const Result& result : entry->second->results)
      instead.insert(instead.end(), result.slots.begin(), result.slots.end());
    editor.bypass(call, instead);
  });
}

}  // namespace at::inline sconce::program
