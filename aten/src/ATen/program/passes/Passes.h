#pragma once

#include <ATen/program/graph/Model.h>

namespace at::inline sconce::program {

/// A decomposed program's updates happen at once, so none may read what another has written, and
/// no result may.
void isolate_updates(Model& model);

/// A cast gives a copy or its operand itself, and on another device or in 16 bits that may change.
/// Where a write would tell, even the caller's to an output, this makes it do as it did in the
/// export.
void settle_casts(Graph& graph);

/// Finds the weights and inputs that a call may write to.
void mark_writes(Model& model);

/// The layout of outputs, and of what random operators are given.
enum class Exposed : uint8_t { AsComputed, AsExported };

/// The export saw one layout for each tensor, and another device or input may give another. This
/// makes the graph hold for any, and gives users' operators the export's.
void allow_any_layout(Model& model, Exposed exposed);

/// Lets each value go after the last node that needs it.
void mark_last_uses(Graph& graph);

/// What comes before the optimiser.
inline void prepare(Model& model) {
  isolate_updates(model);
  settle_casts(model.graph);
  mark_writes(model);
}

/// What comes after it, or in its place.
inline void finish(Model& model, Exposed exposed) {
  allow_any_layout(model, exposed);
  mark_last_uses(model.graph);
}

}  // namespace at::inline sconce::program
