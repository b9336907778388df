#include <ATen/program/optimise/Match.h>
#include <ATen/program/optimise/Optimise.h>
#include <ATen/program/passes/Subgraph.h>

namespace at::inline sconce::program {
namespace {

// Each operand takes registers, and each step lengthens the compile.
constexpr size_t kMostChainParts = 15;

bool can_join_chain(const Editor& editor, const Node& call) {
  // A recording is kept by its tensors alone, so numbers must be constant.
  const auto is_tensor_or_fixed = [&](const Operand& operand) {
    return operand.items.empty() &&
           (operand.slot == kNoSlot || editor.values()[operand.slot].is_tensor);
  };
  return call.autocast == ScalarType::Undefined && is_safe_elementwise(call, editor.values()) &&
         editor.rank(call.result()) > 0 && std::ranges::all_of(call.operands, is_tensor_or_fixed);
}

// A smaller producer stays outside, or each element would compute it again.
Match longest_chain(Editor& editor, const Node& root) {
  Match match(editor, root);
  Match closed = match;
  std::set<const Node*, std::greater<>> candidates;
  std::map<Slot, int> uses_within;
  const auto offer_operands = [&](const Node& call) {
    for (const Operand& operand : call.operands) {
      const Node* const producer = editor.producer(operand.slot);
      if (producer == nullptr || !editor.same_sizes(operand.slot, root.result()) ||
          !can_join_chain(editor, *producer))
        continue;
      ++uses_within[operand.slot];
      candidates.insert(producer);
    }
  };
  offer_operands(root);
  // From the latest, so that all of a value's users have been seen before it.
  while (!candidates.empty() && match.parts().size() < kMostChainParts) {
    const Node& next = *candidates.extract(candidates.begin()).value();
    if (uses_within[next.result()] != editor.uses(next.result())) continue;
    match.take(next);
    offer_operands(next);
    if (match.is_closed()) closed = match;
  }
  return closed;
}

Node chain_of(const Editor& editor, std::vector<const Node*> calls) {
  std::ranges::sort(calls);
  auto [graph, reads] = subgraph_of(calls, editor.values());
  Node node{.kind = Node::Kind::Chain,
            .chain = std::make_shared<ElementwiseChain>(ElementwiseChain{std::move(graph)})};
  std::ranges::transform(reads, std::back_inserter(node.operands), use);
  return node;
}

}  // namespace

void fuse_chains(Draft& draft) {
  const auto fuse = [](Editor& editor, const Node& root) {
    if (!can_join_chain(editor, root)) return;
    const Match match = longest_chain(editor, root);
    if (match.parts().empty()) return;
    std::vector<const Node*> calls = match.parts().vec();
    calls.push_back(&root);
    Node chain = chain_of(editor, std::move(calls));
    if (!chain.operands.empty()) match.replace(std::move(chain));
  };
  Editor::run(draft, fuse, Editor::Order::Backwards);
}

}  // namespace at::inline sconce::program
