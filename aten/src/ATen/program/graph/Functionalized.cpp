// A decomposed program calls an operator that writes as one that returns changed copies of
// `_all_bases`. Further arguments say which view of which base each written argument is. The
// older form, which PyTorch 2.9 writes, passes the written arguments and returns a copy of each.

#include <ATen/program/graph/GraphReader.h>

namespace at::inline sconce::program {
namespace {

std::optional<Operand> fixed_list_of(const Json& extents) {
  Operand list{.list = Operand::List::Ints};
  for (const Json& extent : items_of(extents)) {
    const Json* const fixed = optional_field(extent, "as_int");
    if (fixed == nullptr) return std::nullopt;
    list.items.push_back({integer_of(*fixed)});
  }
  return list;
}

}  // namespace

// The views count on the strides that the export saw. A later pass gives those to a dense tensor.
GraphReader::BaseCopy GraphReader::copy_base(const std::string& name) {
  const Operand base = operand_named(name);
  const Json& meta = field(field(graph_, "tensor_values"), name);
  const std::optional<Operand> sizes = fixed_list_of(field(meta, "sizes"));
  const std::optional<Operand> strides = fixed_list_of(field(meta, "strides"));
  const Json* const offset = optional_field(field(meta, "storage_offset"), "as_int");
  const bool is_dense = base.slot != kNoSlot && model_.graph.values[base.slot].order;
  if (is_dense || !sizes || !strides || offset == nullptr) {
    return {emit("clone", {{"self", base}}, base),
            is_dense ? std::optional<int64_t>(0) : std::nullopt};
  }
  const Operand spread =
      emit("new_empty_strided", {{"self", base}, {"size", *sizes}, {"stride", *strides}}, base);
  return {emit("copy_", {{"self", spread}, {"src", base}}, base), integer_of(*offset)};
}

Operand GraphReader::offset_in(const BaseCopy& base, const Operand& recorded) {
  if (!base.lost_offset) {
    refuse(
        "an operator writes to a view of a tensor that has gaps and dynamic sizes; save the "
        "program before run_decompositions()");
  }
  if (base.lost_offset == 0 || recorded.list != Operand::List::No) return recorded;
  const auto slot = static_cast<Slot>(model_.graph.values.size());
  model_.graph.values.emplace_back();
  add({.kind = Node::Kind::Calculate,
       .arithmetic = Arithmetic::Subtract,
       .operands = {recorded, {*base.lost_offset}},
       .results = {{{slot}}}});
  return {.slot = slot};
}

std::vector<Operand> GraphReader::read_views_of_bases(const OperatorHandle& op,
                                                      ArrayRef<Json> inputs,
                                                      NamedOperands& operands) {
  std::vector<BaseCopy> bases;
  for (const Json& input : inputs) {
    const std::string& name = text_of(field(input, "name"));
    if (name != "_all_bases") {
      operands[name] = operand_of(field(input, "arg"));
      continue;
    }
    for (const Json& base : items_of(choice_of(field(input, "arg")).value))
      bases.push_back(copy_base(text_of(field(base, "name"))));
  }
  const auto take = [&](const std::string& name) {
    auto found = operands.extract(name);
    return found ? std::move(found.mapped()) : Operand();
  };

  const auto view = [&](const std::string& prefix) {
    const IValue index = take(prefix + "_base_index").constant;
    if (index.isNone()) return Operand();
    if (!index.isInt() || static_cast<size_t>(index.toInt()) >= bases.size())
      refuse(op.operator_name(), " writes to a tensor that is not there");
    const Operand& base = bases[index.toInt()].tensor;
    take(prefix + "_alias");
    if (operands.contains(prefix + "_size")) {
      return emit(
          "as_strided",
          {{"self", base},
           {"size", take(prefix + "_size")},
           {"stride", take(prefix + "_stride")},
           {"storage_offset", offset_in(bases[index.toInt()], take(prefix + "_storage_offset"))}},
          {});
    }
    if (!operands.contains(prefix + "_slice_dim")) return base;
    return emit("slice.Tensor",
                {{"self", base},
                 {"dim", take(prefix + "_slice_dim")},
                 {"start", take(prefix + "_slice_start")},
                 {"end", take(prefix + "_slice_end")}},
                {});
  };
  for (const Argument& argument : op.schema().arguments()) {
    if (!argument.is_write()) continue;
    const std::string prefix = '_' + argument.name();
    Operand written = view(prefix);
    if (take(prefix + "_length").constant.isInt()) {
      written = {.list = Operand::List::Tensors};
      while (operands.contains(str(prefix, '_', written.items.size(), "_base_index"))) {
        written.items.push_back(view(str(prefix, '_', written.items.size())));
      }
    }
    operands[argument.name()] = std::move(written);
  }

  std::vector<Operand> changed(bases.size());
  std::ranges::transform(bases, changed.begin(), &BaseCopy::tensor);
  return changed;
}

std::vector<Operand> GraphReader::read_written_copies(const OperatorHandle& op,
                                                      ArrayRef<Json> inputs,
                                                      NamedOperands& operands) {
  for (const Json& input : inputs)
    operands[text_of(field(input, "name"))] = operand_of(field(input, "arg"));
  std::vector<Operand> changed;
  const auto copy = [&](Operand& written) {
    if (!written.is_none()) written = emit("clone", {{"self", written}}, written);
    changed.push_back(written);
  };
  for (const Argument& argument : op.schema().arguments()) {
    if (!argument.is_write()) continue;
    Operand& written = operands[argument.name()];
    if (written.list == Operand::List::No) copy(written);
    std::ranges::for_each(written.items, copy);
  }
  return changed;
}

bool GraphReader::add_functionalized(const Json& node, bool has_bases) {
  const ArrayRef<Json> inputs = inputs_of(node, 1);
  const std::string& target = text_of(field(field(inputs[0], "arg"), "as_operator"));
  if (!target.starts_with("torch.ops.")) refuse(excerpt(target), " is no operator");
  const std::optional<OperatorHandle> op = find_operator(target);
  if (!op) return false;

  NamedOperands operands;
  const std::vector<Operand> changed = has_bases
                                           ? read_views_of_bases(*op, inputs.slice(1), operands)
                                           : read_written_copies(*op, inputs.slice(1), operands);
  const ArrayRef<Json> outputs = items_of(field(node, "outputs"));
  const size_t own = std::min(std::max<size_t>(op->schema().returns().size(), 1), outputs.size());
  add_call(*op, std::move(operands), outputs.slice(0, own));
  bind_outputs(outputs.slice(own), changed);
  return true;
}

}  // namespace at::inline sconce::program
