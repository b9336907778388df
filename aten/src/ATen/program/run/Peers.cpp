#include <ATen/program/run/Peers.h>

namespace at::inline sconce::program {

std::set<std::string> groups_of(const Graph& graph) {
  std::set<std::string> groups;
  for_each_node(graph.main, [&](const Node& node) {
    if (!node.op || !node.op->schema().name().starts_with("_c10d_functional::")) return;
    const Operand* const name = node.operand_named("group_name");
    if (name != nullptr && name->constant.isString()) groups.insert(name->constant.toStringRef());
  });
  return groups;
}

void mark_skipped(const std::set<std::string>& groups) noexcept {
  for (const std::string& group : groups) {
    try {
      Stack name{group};
      Dispatcher::singleton()
          .findSchemaOrThrow("_c10d_functional::_mark_skipped", "")
          .callBoxed(name);
    } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): no such group, so no peers
    }
  }
}

}  // namespace at::inline sconce::program
