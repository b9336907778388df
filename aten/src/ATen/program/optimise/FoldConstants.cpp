#include <ATen/program/optimise/Editor.h>
#include <ATen/program/optimise/Optimise.h>
#include <ATen/program/passes/Aliases.h>

namespace at::inline sconce::program {
namespace {

// Enough for masks and tables. Without a limit, a model that expands its quantised weights at
// each call would keep them all expanded.
constexpr double kMostFoldedBytes = 128 << 20;

std::optional<double> bytes_of_results(const Editor& editor, const Node& call) {
  double total = 0;
  for (const Result& result : call.results) {
    for (const Slot slot : result.slots) {
      if (!editor.is_private(slot) || editor.sizes(slot) == nullptr) return std::nullopt;
      auto bytes = static_cast<double>(elementSize(editor.dtype(slot)));
      for (const int64_t size : *editor.sizes(slot)) {
        if (size < 0) return std::nullopt;
        bytes *= static_cast<double>(size);
      }
      total += bytes;
    }
  }
  return total;
}

bool is_always_a_view(const Node& call, const std::vector<Value>& values) {
  return may_return_operand(call, values) &&
         !is_one_of(call, {"_unsafe_view", "contiguous", "flatten", "ravel", "reshape",
                           "reshape_as", "to", "type_as"});
}

}  // namespace

void fold_constants(Draft& draft) {
  if (!draft.evaluate) return;
  Editor::run(draft, [&](Editor& editor, const Node& call) {
    std::vector<Slot> read;
    call.for_each_read([&](Slot slot) { read.push_back(slot); });
    if (!std::ranges::all_of(read, [&](Slot slot) { return editor.is_constant(slot); }) ||
        !is_pure(call, editor.values())) {
      return;
    }
    const std::optional<double> bytes = bytes_of_results(editor, call);
    if (!bytes) return;
    const double cost = is_always_a_view(call, editor.values()) ? 0 : *bytes;
    // A node that fails stays, and fails each call at its place.
    if (draft.folded_bytes + cost > kMostFoldedBytes || !draft.evaluate(call)) return;
    draft.folded_bytes += cost;
    for (const Slot slot : read) editor.assume(slot);
    editor.drop(call);
  });
}

}  // namespace at::inline sconce::program
