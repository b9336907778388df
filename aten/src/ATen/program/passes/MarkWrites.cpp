#include <ATen/program/passes/Aliases.h>
#include <ATen/program/passes/Passes.h>

namespace at::inline sconce::program {

void mark_writes(Model& model) {
  const Aliases aliases(model.graph);
  std::set<std::string> written_members;
  for (const Weight& weight : model.weights) {
    if (aliases.is_written(weight.slot)) written_members.insert(weight.member);
  }
  for (Weight& weight : model.weights) weight.written = written_members.contains(weight.member);
  for (Port& input : model.signature.inputs)
    input.written = input.slot != kNoSlot && aliases.is_written(input.slot);
}

}  // namespace at::inline sconce::program
