#include <ATen/program/optimise/Chains.h>
#include <ATen/program/optimise/Optimise.h>

namespace at::inline sconce::program {

void fuse_chains(Draft& draft) {
  const auto fuse = [](Editor& editor, const Node& root) {
    if (!can_join_chain(editor, root)) return;
    const Match match = longest_closed(chains_to(editor, root));
    if (match.parts().empty()) return;
    std::vector<const Node*> calls = match.parts().vec();
    calls.push_back(&root);
    Node chain = chain_of(editor, std::move(calls), root.result());
    if (!chain.operands.empty()) match.replace(std::move(chain));
  };
  Editor::run(draft, fuse, Editor::Order::Backwards);
}

}  // namespace at::inline sconce::program
