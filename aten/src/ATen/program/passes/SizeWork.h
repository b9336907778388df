#pragma once

#include <ATen/program/graph/Model.h>
#include <ATen/program/passes/Subgraph.h>

namespace at::inline sconce::program {

/// The part of a call that follows from the inputs' sizes and numbers, such as masks, positions and
/// rotary tables. None of it can fail on a device, and nothing writes to it or returns it.
struct SizeWork {
  Subgraph subgraph;  ///< It reads inputs, for their sizes, and weights that nothing writes to.
  std::vector<Slot> gives;  ///< For each of its results, the value of the outer graph.
};

/// Marks its nodes in the main block, where they stay. Nothing if it would give no tensor.
std::optional<SizeWork> find_size_work(Model& model);

}  // namespace at::inline sconce::program
