#include <ATen/program/optimise/Optimise.h>
#include <ATen/program/passes/Traits.h>

namespace at::inline sconce::program {
namespace {

bool may_squeeze_more(const Node& node, const std::vector<Value>& values) {
  if (!is_one_of(node, {"squeeze", "squeeze_copy"}) || node.operands[0].slot == kNoSlot)
    return false;
  const auto& sizes = values[node.operands[0].slot].sizes;
  if (!sizes) return true;
  const IValue named = node.operands.size() > 1 ? node.operands[1].constant : IValue();
  const int64_t rank = std::ssize(*sizes);
  for (int64_t dim = 0; dim < rank; ++dim) {
    const auto is_it = [&](int64_t given) { return given == dim || given == dim - rank; };
    const bool is_named = named.isInt()       ? is_it(named.toInt())
                          : named.isIntList() ? std::ranges::any_of(named.toIntVector(), is_it)
                                              : true;
    if (is_named && (*sizes)[dim] < 0) return true;
  }
  return false;
}

// As x[:, :2], which the export records as 2 long.
bool may_cut_less(const Node& node, const std::vector<Value>& values) {
  if (!is_one_of(node, {"chunk", "slice", "slice_copy", "split", "tensor_split"}) ||
      node.operands[0].slot == kNoSlot)
    return false;
  const auto& whole = values[node.operands[0].slot].sizes;
  return whole && std::ranges::any_of(node.results[0].slots, [&](Slot part) {
           const auto is_sure = [](int64_t from, int64_t to) { return from >= 0 || to < 2; };
           return values[part].sizes && !std::ranges::equal(*whole, *values[part].sizes, is_sure);
         });
}

bool may_surprise(const Node& node, const std::vector<Value>& values) {
  return may_squeeze_more(node, values) || may_cut_less(node, values);
}

}  // namespace

void forget_unsure_sizes(Graph& graph) {
  std::vector<bool> is_unsure(graph.values.size());
  for (const Node& node : graph.main.nodes) {
    bool unsure = may_surprise(node, graph.values);
    for (const Block& block : node.blocks)
      for_each_node(block, [&](const Node& inner) { unsure |= may_surprise(inner, graph.values); });
    node.for_each_read([&](Slot slot) { unsure |= is_unsure[slot]; });
    if (!unsure) continue;
    for (const Result& result : node.results) {
      for (const Slot slot : result.slots) {
        is_unsure[slot] = true;
        graph.values[slot].sizes.reset();
      }
    }
  }
}

}  // namespace at::inline sconce::program
