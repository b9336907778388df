#include <ATen/native/elementwise/Anchor.h>
#include <ATen/program/optimise/Chains.h>
#include <ATen/program/optimise/Optimise.h>

#include <ranges>

namespace at::inline sconce::program {
namespace {

class AnchorFuser {
 public:
  explicit AnchorFuser(const Graph& graph) : readers_(graph.values.size()) {
    for (const Node& node : graph.main.nodes)
      node.for_each_read([&](Slot slot) { readers_[slot].push_back(&node); });
  }

  void operator()(Editor& editor, const Node& root) const {
    if (can_anchor(editor, root)) return fuse(editor, Match(editor, root), root, root);
    if (const auto found = find_epilogue(editor, root))
      fuse(editor, found->match, *found->anchor, root);
  }

 private:
  struct Epilogue {
    Match match;  // With the anchor as a part.
    const Node* anchor;
  };

  static bool is_norm(const Node& anchor) { return anchor.operand_named("eps") != nullptr; }
  static bool is_softmax(const Node& anchor) { return plain_name(anchor).ends_with("softmax"); }

  bool can_anchor(const Editor& editor, const Node& call) const {
    if (!native::is_anchor(plain_name(call))) return false;
    const int64_t rank = editor.rank(call.operands[0].slot);
    return rank > 0 && editor.rank(call.result()) >= 0 &&
           takes_only_tensors_and_constants(editor, call) &&
           (!is_softmax(call) || is_last_dim(call.operands[1], rank));
  }

  // The chain that ends in `root`, if it is all that uses some norm or softmax.
  std::optional<Epilogue> find_epilogue(Editor& editor, const Node& root) const {
    if (!can_join_chain(editor, root)) return std::nullopt;
    const std::vector<Match> chains = chains_to(editor, root);
    for (const Match& chain : std::views::reverse(chains)) {
      for (const Node* anchor : anchors_before(editor, chain, root)) {
        Match match = chain;
        match.take(*anchor);
        if (match.is_closed()) return Epilogue{match, anchor};
      }
    }
    return std::nullopt;
  }

  std::vector<const Node*> anchors_before(const Editor& editor, const Match& chain,
                                          const Node& root) const {
    std::vector<const Node*> anchors;
    const auto note = [&](Slot slot) {
      const Node* const call = editor.producer(slot);
      if (call != nullptr && can_anchor(editor, *call) && (is_norm(*call) || is_softmax(*call)) &&
          editor.same_sizes(slot, root.result()))
        anchors.push_back(call);
    };
    root.for_each_read(note);
    for (const Node* part : chain.parts()) part->for_each_read(note);
    return anchors;
  }

  // Its result will be made at `root`. The end of another anchor's epilogue is better left there.
  bool may_keep(Editor& editor, const Node& call, const Node& root,
                ArrayRef<const Node*> taken) const {
    return std::ranges::all_of(readers_[call.result()],
                               [&](const Node* reader) {
                                 return reader >= &root || std::ranges::count(taken, reader) != 0;
                               }) &&
           !find_epilogue(editor, call);
  }

  static Node with_calls_after(const Editor& editor, const Node& anchor, const Match& epilogue,
                               const Node& root) {
    std::vector<const Node*> calls = epilogue.parts().vec();
    std::erase(calls, &anchor);
    calls.push_back(&root);
    std::ranges::sort(calls);
    // A chain of its own could not write to the anchor's result.
    if (editor.is_written(anchor.result(), anchor, root)) {
      calls.insert(calls.begin(), &anchor);
      return anchored_chain_of(editor, calls, root.result());
    }
    const Node chain = chain_of(editor, std::move(calls), root.result());
    return anchored_chain_of(editor, {&anchor, &chain}, root.result());
  }

  void fuse(Editor& editor, const Match& with_epilogue, const Node& anchor,
            const Node& root) const {
    const Operand& input = anchor.operands[0];
    const Match match = longest_closed(chains_to(
        editor, with_epilogue, input, input.slot, [&](const Node& call, const Match& so_far) {
          return may_keep(editor, call, root, so_far.parts());
        }));
    if (match.parts().empty()) return;

    Node fused = &root == &anchor ? anchor : with_calls_after(editor, anchor, with_epilogue, root);
    // Nested, so that the epilogue stays fused where the kernel does not take the prologue.
    const ArrayRef<const Node*> before = match.parts().slice(with_epilogue.parts().size());
    if (!before.empty()) {
      std::vector<Slot> results{root.result()};
      std::vector<Slot> handed_on;
      for (const Node* call : before) {
        const Slot slot = call->result();
        const bool is_kept = !match.has_all_uses_of(slot);
        if (is_kept) results.push_back(slot);
        if (is_kept || std::ranges::count(fused.operands, slot, &Operand::slot) != 0)
          handed_on.push_back(slot);
      }
      const Node prologue = chain_of(editor, before.vec(), handed_on);
      fused = anchored_chain_of(editor, {&prologue, &fused}, results);
    }
    match.replace(std::move(fused));
  }

  // As the pass began. A reader only ever moves later.
  std::vector<std::vector<const Node*>> readers_;
};

}  // namespace

void fuse_into_anchors(Draft& draft) {
  const AnchorFuser fuser(draft.model.graph);
  Editor::run(draft, std::cref(fuser), Editor::Order::Backwards);
}

}  // namespace at::inline sconce::program
