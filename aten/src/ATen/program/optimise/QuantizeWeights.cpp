#include <ATen/math/Quantized.h>
#include <ATen/program/optimise/Match.h>
#include <ATen/program/optimise/Optimise.h>

namespace at::inline sconce::program {
namespace {

// The calls that could read one member of the archive in fewer bits.
struct Readers {
  std::vector<const Weight*> weights;  // More than one if they are tied.
  std::vector<const Node*> products, lookups;
  std::map<Slot, int> uses;  // Of each weight and its transposes, by these calls and by those.
  std::set<bool> orientations;

  bool is_transposed() const { return *orientations.begin(); }
};

bool can_quantize(const Editor& editor, const Readers& readers) {
  const Weight& first = *readers.weights[0];
  const auto is_like_first = [&](const Weight* weight) {
    return !weight->written && !weight->is_numbered() && weight->dtype == first.dtype &&
           weight->sizes == first.sizes && weight->strides == first.strides &&
           weight->offset == first.offset;
  };
  const auto has_no_other_use = [&](auto entry) {
    return editor.uses(entry.first) == entry.second;
  };
  return !readers.products.empty() && readers.orientations.size() == 1 &&
         (first.dtype == kFloat || first.dtype == kHalf || first.dtype == kBFloat16) &&
         first.sizes.size() == 2 && first.sizes[0] > 0 && first.sizes[1] > 0 &&
         std::ranges::all_of(readers.weights, is_like_first) &&
         std::ranges::all_of(readers.uses, has_no_other_use);
}

void replace_lookup(Editor& editor, const Node& lookup, const QuantizedWeight& weight) {
  const auto rows_of = [&](const Weight& table) {
    Node call = lookup;
    call.operands[0] = use(table.slot);
    Value rows = editor.values()[lookup.result()];
    rows.dtype = table.dtype;
    if (rows.sizes && !rows.sizes->empty()) rows.sizes->back() = table.sizes[1];
    return editor.insert(lookup, std::move(call), rows);
  };
  editor.replace(lookup,
                 call_of("dequantize_rows", {rows_of(weight.values), rows_of(weight.scales)}));
}

QuantizedWeight quantize_member(Editor& editor, const Readers& readers, int64_t group_size) {
  QuantizedWeight result{*std::ranges::min(readers.weights, {}, &Weight::name)};
  Weight& stored = result.stored;
  for (const Weight* weight : readers.weights) {
    result.names.push_back(weight->name);
    stored.in_state_dict |= weight->in_state_dict;
  }
  if (readers.is_transposed()) {
    std::ranges::reverse(stored.sizes);
    std::ranges::reverse(stored.strides);
  }
  // A looked-up row is no term of a long sum, in which errors would cancel.
  const bool takes_int4 =
      group_size != 0 && stored.sizes[1] % group_size == 0 && readers.lookups.empty();
  const math::QuantizedRows shape{nullptr, nullptr, stored.sizes[0], stored.sizes[1],
                                  result.group_size = takes_int4 ? group_size : 0};
  const auto add_part = [&](const char* part, ScalarType dtype, int64_t length) {
    const std::string suffix = str(readers.is_transposed() ? ".T" : "", ".int", shape.bits(), part);
    const std::vector<int64_t> sizes{shape.rows, length};
    return Weight{.name = stored.name + suffix,
                  .slot = editor.add_parameter({.is_tensor = true, .dtype = dtype, .sizes = sizes}),
                  .in_state_dict = stored.in_state_dict,
                  .member = stored.member + suffix,
                  .dtype = dtype,
                  .sizes = sizes,
                  .strides = {length, 1},
                  .is_stored = false};
  };
  result.values = add_part("", takes_int4 ? kByte : kChar, shape.row_bytes());
  result.scales = add_part("_scales", stored.dtype, shape.row_scales());

  for (const Node* product : readers.products) {
    editor.replace(*product,
                   call_of("quantized_linear", {product->operands[0], use(result.values.slot),
                                                use(result.scales.slot), product->operands[2]}));
  }
  for (const Node* lookup : readers.lookups) replace_lookup(editor, *lookup, result);
  return result;
}

}  // namespace

void quantize_weights(Draft& draft, int64_t group_size) {
  Model& model = draft.model;
  forget_unsure_sizes(model.graph);
  drop_idle_work(draft);
  recognise_products(draft);

  std::map<std::string, Readers> members;
  std::map<Slot, Readers*> by_slot;
  for (const Weight& weight : model.weights) {
    Readers& readers = *(by_slot[weight.slot] = &members[weight.member]);
    readers.weights.push_back(&weight);
    readers.uses[weight.slot] = 0;
  }
  const auto collect = [&](Editor& editor, const Node& call) {
    if (!is_call(call, {"embedding", "linear"})) return;
    const bool is_product = is_one_of(call, {"linear"});
    const Slot given = call.operands[is_product ? 1 : 0].slot;
    const bool is_transposed = is_product && !by_slot.contains(given);
    const auto found =
        by_slot.find(is_transposed ? Match(editor, call).before_transpose(given) : given);
    if (found == by_slot.end()) return;
    Readers& readers = *found->second;
    (is_product ? readers.products : readers.lookups).push_back(&call);
    readers.orientations.insert(is_transposed);
    if (++readers.uses[given] == 1 && is_transposed) ++readers.uses[found->first];
  };
  std::set<Slot> replaced;
  Editor::run(draft, collect, Editor::Order::Forwards, [&](Editor& editor) {
    for (const auto& [member, readers] : members) {
      if (!can_quantize(editor, readers)) continue;
      model.quantized.push_back(quantize_member(editor, readers, group_size));
      for (const Weight* weight : readers.weights) replaced.insert(weight->slot);
    }
  });

  std::erase_if(model.graph.main.parameters, [&](Slot slot) { return replaced.contains(slot); });
  std::erase_if(model.weights,
                [&](const Weight& weight) { return replaced.contains(weight.slot); });
  for (const QuantizedWeight& weight : model.quantized)
    model.weights.insert(model.weights.end(), {weight.values, weight.scales});
}

}  // namespace at::inline sconce::program
