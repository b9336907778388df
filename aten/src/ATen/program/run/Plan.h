#pragma once

#include <ATen/program/optimise/Draft.h>
#include <ATen/program/passes/Replayable.h>
#include <ATen/program/passes/SizeWork.h>
#include <ATen/program/run/Weights.h>

namespace at::inline sconce::program {

/// A model in the form that runs.
struct Plan {
  Model model;
  std::vector<std::pair<Slot, Tensor>> constants{};
  /// It holds only while these weights of the model are those it was made with, and nothing writes
  /// to them.
  std::vector<size_t> assumed{};
  /// What a call can leave out, and replay, if its shape has been seen before.
  std::optional<SizeWork> size_work{};
  std::optional<Replayable> replayable{};
  bool spares_bare_waits = false;  ///< Graphs are assembled where may_meet_bare_waits().
};

/// Every node as it was exported.
Plan plain_plan(Model prepared);

/// Of a simplified draft. `fixed` has a tensor for each of its weights, undefined for state.
Plan optimised_plan(Draft draft, TensorList fixed, Device device);

/// The slots that the main block reads, from a node on.
std::set<Slot> read_from(const Plan& plan, size_t first);

/// One for each node of the main block.
std::vector<ProgramStep> steps_of(const Plan& plan);

}  // namespace at::inline sconce::program
