#include <ATen/program/optimise/Chains.h>

#include <ATen/native/elementwise/AnchoredChains.h>
#include <ATen/program/passes/Aliases.h>
#include <ATen/program/passes/Subgraph.h>

namespace at::inline sconce::program {
namespace {

// Each operand takes registers, and each step lengthens the compile.
constexpr size_t kMostChainParts = 15;

// A cast to float32 that the export saw as idle is real in 16 bits.
bool may_widen(const Editor& editor, const Node& call) {
  return editor.target().narrow && editor.dtype(call.result()) == kFloat &&
         recorded_cast(call, editor.values()) == RecordedCast::Kept &&
         editor.is_private(call.result());
}

Node node_of_parts(const Editor& editor, ArrayRef<const Node*> parts, ArrayRef<Slot> results,
                   std::shared_ptr<native::AnchoredChains> anchored) {
  auto [graph, reads] = subgraph_of(parts, editor.values(), results);
  Node node{.kind = Node::Kind::Chain,
            .chain = std::make_shared<ElementwiseChain>(
                ElementwiseChain{.graph = std::move(graph), .anchored = std::move(anchored)})};
  std::ranges::transform(reads, std::back_inserter(node.operands), use);
  for (const Slot slot : results) node.results.push_back({{slot}});
  return node;
}

}  // namespace

bool takes_only_tensors_and_constants(const Editor& editor, const Node& call) {
  bool does = true;
  call.for_each_read([&](Slot slot) { does &= editor.values()[slot].is_tensor; });
  return does;
}

bool can_join_chain(const Editor& editor, const Node& call) {
  return call.autocast == ScalarType::Undefined &&
         (is_safe_elementwise(call, editor.values()) || may_widen(editor, call)) &&
         editor.rank(call.result()) > 0 && takes_only_tensors_and_constants(editor, call);
}

// A smaller producer stays outside, or each element would compute it again.
std::vector<Match> chains_to(const Editor& editor, Match match, ArrayRef<Operand> ends, Slot like,
                             const MayKeep& may_keep) {
  std::vector<Match> chains{match};
  std::set<const Node*, std::greater<>> candidates;
  const auto offer = [&](ArrayRef<Operand> operands) {
    for (const Operand& operand : operands) {
      const Node* const producer = editor.producer(operand.slot);
      if (producer != nullptr && editor.same_sizes(operand.slot, like) &&
          can_join_chain(editor, *producer))
        candidates.insert(producer);
    }
  };
  offer(ends);
  // From the latest, so that all of a value's users have been seen before it.
  while (!candidates.empty() && chains.size() <= kMostChainParts) {
    const Node& next = *candidates.extract(candidates.begin()).value();
    if (match.has_all_uses_of(next.result())) {
      match.take(next);
    } else if (may_keep && may_keep(next, match)) {
      match.keep(next);
    } else {
      continue;
    }
    offer(next.operands);
    chains.push_back(match);
  }
  return chains;
}

std::vector<Match> chains_to(Editor& editor, const Node& root) {
  return chains_to(editor, Match(editor, root), root.operands, root.result());
}

Match longest_closed(ArrayRef<Match> chains) {
  size_t i = chains.size() - 1;
  while (i > 0 && !chains[i].is_closed()) --i;
  return chains[i];
}

Node chain_of(const Editor& editor, std::vector<const Node*> calls, ArrayRef<Slot> results) {
  if (calls.size() == 1) return *calls[0];
  std::ranges::sort(calls);
  Node chain = node_of_parts(editor, calls, results, nullptr);
  chain.origin = calls[0]->origin;
  return chain;
}

Node anchored_chain_of(const Editor& editor, ArrayRef<const Node*> parts, ArrayRef<Slot> results) {
  Node chain = node_of_parts(editor, parts, results, std::make_shared<native::AnchoredChains>());
  chain.origin = parts[0]->origin;
  return chain;
}

}  // namespace at::inline sconce::program
